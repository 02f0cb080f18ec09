#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/column_buffer.h"
#include "runtime/scalars/scalar.h"

namespace flowjit::embed {

// An input's rows, with their labels and times. Columns of the null type hold nothing.
class RowBuffer {
 public:
  explicit RowBuffer(std::span<const Type> types);
  RowBuffer(RowBuffer&&) = default;
  RowBuffer& operator=(RowBuffer&&) = default;

  size_t size() const { return labels_.size(); }
  size_t bytes() const;
  const Batch& batch() const { return batch_; }
  const int64_t* times() const { return times_.data(); }

  // `times` has one for each of the batch's rows.
  void append(const Batch& batch, const int64_t* times, size_t begin, size_t end);
  void clear();
  void drop_front(size_t rows);
  void sort_by_time();  // Stable.

 private:
  void update_batch();
  void append_texts(ColumnBuffer& column, const ColumnView& from, size_t begin, size_t end);

  std::vector<Type> types_;
  std::vector<ColumnBuffer> columns_;  // Texts are packed, and lie in them as decimals would.
  Scratch long_texts_;
  std::vector<int64_t> labels_;
  std::vector<int64_t> times_;
  std::vector<ColumnView> views_;
  Batch batch_;
};

}  // namespace flowjit::embed
