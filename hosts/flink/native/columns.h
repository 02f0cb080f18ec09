#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/columns/column_buffer.h"

namespace flowjit::flink {

// Rows as they cross JNI; Columns.java is the other end. A value is a word, and a decimal two. A
// string's word has its place in `text` in the upper half, and its size in the lower.
struct Columns {
  struct Column {
    Type type;
    std::vector<int64_t> words;
    std::vector<uint8_t> nulls;

    size_t width() const { return type.kind == TypeKind::Decimal ? 2 : 1; }
  };

  explicit Columns(std::span<const Type> types);

  void resize(size_t count);
  void clear();
  Datum at(size_t column, size_t row) const;
  // A text must not be borrowed from these rows.
  void set(Column& column, size_t row, const Datum& datum);
  void add_nulls(size_t count);
  // Sets the rows from `first` to the last.
  void fill(Column& column, size_t first, const ColumnView& view);
  void append(std::span<const ColumnView> views, size_t count);

  size_t rows = 0;
  std::vector<Column> columns;
  std::string text;
};

// Chosen rows of Columns, in the layout that engines read.
class Gatherer {
 public:
  // The result lasts until the next call.
  const ColumnView* gather(const Columns& from, std::span<const int64_t> rows);

 private:
  std::vector<ColumnBuffer> buffers_;
  std::vector<ColumnView> views_;
};

}  // namespace flowjit::flink
