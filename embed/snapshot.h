#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "embed/program.h"
#include "runtime/columns/batch.h"

// The envelope of a snapshot, as docs/checkpoint-format.md describes it.
namespace flowjit::embed {

class SnapshotWriter {
 public:
  SnapshotWriter();

  void number(int64_t value);
  void count(size_t value) { number(static_cast<int64_t>(value)); }
  void flag(bool value) { bytes_ += static_cast<char>(value); }
  void text(std::string_view value);
  void type(Type value);
  // Columns of the null type are left out.
  void row(std::span<const Type> types, const ColumnView* columns, size_t row);

  // Adds the length and the checksum.
  std::string seal() &&;

 private:
  std::string bytes_;
};

// Every call throws SnapshotError if the bytes are not what it expects.
class SnapshotReader {
 public:
  explicit SnapshotReader(std::string_view snapshot);

  int64_t number();
  int64_t number(int64_t least, int64_t most);
  // Of items that each take at least a byte.
  size_t count();
  bool flag();
  std::string_view text();
  Type type();
  void row(std::span<const Type> types, std::span<Datum> row);
  bool at_end() const { return rest_.empty(); }
  void expect_end() const;

  static void expect(bool condition);

 private:
  std::string_view take(size_t size);

  std::string_view rest_;
};

// What a snapshot is of: the query, its inputs' columns and its outputs.
void save_identity(const Program& program, SnapshotWriter& writer);
void check_identity(const Program& program, SnapshotReader& reader);

std::vector<flowjit_options::NamedSchema> schemas_in_snapshot(std::string_view snapshot);

}  // namespace flowjit::embed
