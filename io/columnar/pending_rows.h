#pragma once

#include <span>
#include <vector>

#include "runtime/columns/arrow_export.h"
#include "runtime/columns/column_buffer.h"

namespace flowjit::io::columnar {

// The columns of an output.
struct Shape {
  Shape(const ArrowSchema& exported, Zone zone);

  // Whether these are its columns, and count the same ticks.
  bool is_of(const ArrowSchema& exported) const;
  OwnedSchema schema() const;
  std::vector<ColumnView> views_of(const ArrowArray& rows) const;
  // "day: time, total: int". Files that have the same are one data set.
  std::string text() const;

  std::vector<std::string> names;
  std::vector<Type> types;
  Zone zone;
};

// Rows that gather until they make a row group. Whether they do is asked after each kStepRows, and
// never at the end of a batch, so that a file is the same for any number of threads.
class PendingRows {
 public:
  static constexpr size_t kStepRows = 1024;

  void append(std::span<const Type> types, std::span<const ColumnView> columns, size_t begin,
              size_t end);
  size_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }
  bool fill_a_group() const { return rows_ >= kGroupRows || bytes_ >= kGroupBytes; }
  OwnedArray take();

 private:
  static constexpr size_t kGroupRows = 1 << 17;
  static constexpr size_t kGroupBytes = 32 << 20;

  std::vector<ColumnBuffer> columns_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace flowjit::io::columnar
