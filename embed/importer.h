#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "embed/arrow_column.h"
#include "embed/program.h"
#include "embed/row_buffer.h"
#include "embed/snapshot.h"

namespace flowjit::embed {

// Turns what a host pushes to one input into batches of the program's types, a slice at a time.
// A slice lasts until the next one.
class Importer {
 public:
  // Small enough for converted columns to stay in the cache.
  static constexpr size_t kSliceRows = Morsels::kMostRows;

  // A row with a value that does not convert.
  using Fault = Morsels::Fault;

  Importer(const InputLayout& layout, const Zone& zone);

  const InputLayout& layout() const { return layout_; }
  const Zone& zone() const { return zone_; }

  // These throw a Failure, before any row is taken, if the rows have the wrong shape or types.
  void open(const ArrowSchema* schema, const ArrowArray* batch);
  void check(const flowjit_value* values, size_t column_count, size_t rows) const;

  const ColumnView* import_arrow(size_t begin, size_t rows);
  const ColumnView* import_values(const flowjit_value* values, size_t rows);
  // The short way for a single row whose values have just the right types; otherwise null.
  const ColumnView* borrow_row(const flowjit_value* values);

  // Of the open batch. Not if it has local times, whose meaning may depend on the rows before.
  bool takes_any_order() const;
  // Makes the last slice's converted texts outlast the next one, until they are released.
  void keep_texts();
  void release_texts() { kept_texts_.clear(); }

  // Fills in the last slice's FLOWJIT_ROW_NUMBER, if the input has one.
  void number_rows(int64_t first, size_t rows) {
    if (numbered_) fill_row_numbers(first, rows);
  }

  // Of the last slice, by row. A row has at most one.
  std::span<const Fault> faults() const { return faults_; }

  // Converting a slice moves these on, so they go back if not all of it is taken.
  std::vector<LocalTimes> local_times() const;
  void set_local_times(const std::vector<LocalTimes>& times);

  GuessedTimes guessed_times() const;
  // Where its columns of local times are.
  void save(snapshot::Part& part) const;
  void restore(const snapshot::Reader& reader);

 private:
  struct Column {
    size_t index;  // In the input.
    ColumnBuffer converted;
    Converter converter;
    TextPacker packer;
    std::vector<int64_t> widened;
    std::array<int64_t, 2> cell{};
  };

  void check_type(size_t column, Type pushed, bool is_parsed = false) const;
  void fill_row_numbers(int64_t first, size_t rows);
  bool must_stay_exact(const Column& column, Type pushed) const;
  void append(Column& column, size_t row, const Cell& cell);
  void view_converted(Column& column, size_t rows);
  const ColumnView* finish_slice();

  const InputLayout& layout_;
  const Zone& zone_;
  std::vector<Column> columns_;  // The used ones.
  std::vector<ColumnView> views_;
  std::vector<ArrowColumn> arrow_columns_;
  std::vector<ArrowColumnReader> readers_;  // By `columns_`.
  std::optional<ArrowColumnReader> host_faults_;
  std::vector<Fault> faults_;
  std::vector<ColumnBuffer> kept_texts_;
  std::optional<size_t> numbered_;
  std::vector<int64_t> row_numbers_;
};

}  // namespace flowjit::embed
