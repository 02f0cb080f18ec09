#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "io/files/listing.h"
#include "io/formats/chunk.h"
#include "io/formats/json_scanner.h"
#include "io/formats/layout.h"
#include "io/inference/field.h"

namespace flowjit::io {

// Turns the chunks of one layout into an input's columns. Threads may share it.
class Decoder {
 public:
  // `constants` are for the columns that a record lacks.
  Decoder(const SourceSpec& spec, std::vector<Field> fields, Layout layout,
          std::vector<PathValue> constants = {});

  // The used columns that the layout lacks. They are null.
  const std::vector<std::string>& missing() const { return missing_; }

  bool reads_tombstones() const { return layout_.reads_tombstones; }

  void decode(Chunk& chunk) const;
  // How many values a row takes up while it is decoded.
  size_t width() const { return stride_; }

 private:
  static constexpr int kUnused = -1;
  static constexpr int kMissing = -2;

  bool is_read_whole(const std::string& path) const;
  int cell_for(const std::string& path, JsonScanner::Want want, Chunk& chunk) const;
  void scan(Chunk& chunk, Buffer<Cell>& cells) const;

  const SourceSpec& spec_;
  std::vector<Field> fields_;
  Layout layout_;
  size_t stride_ = 0;  // A row's cells: the record's, and then its message's.
  size_t first_extra_ = 0;
  std::vector<int> cell_of_field_;
  std::vector<std::optional<std::string>> constants_;  // By field.
  size_t constant_bytes_ = 0;
  std::vector<std::string> missing_;
  std::unordered_map<std::string, int> cell_of_path_;
  std::unordered_set<std::string> parents_;  // Of nested columns.
  std::unordered_set<std::string> wholes_;   // The used columns that can hold an object.
  std::unordered_set<std::string> unused_wholes_;
};

// Rows [begin, end) of a decoded chunk, which the array keeps alive.
OwnedArray export_rows(std::shared_ptr<Chunk> chunk, std::span<const Field> fields, size_t begin,
                       size_t end);

}  // namespace flowjit::io
