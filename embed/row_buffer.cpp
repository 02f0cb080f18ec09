#include "embed/row_buffer.h"

#include <algorithm>

namespace flowjit::embed {

RowBuffer::RowBuffer(std::span<const Type> types)
    : types_(types.begin(), types.end()),
      columns_(types.begin(), types.end()),
      views_(types.size()) {
  update_batch();
}

size_t RowBuffer::bytes() const {
  size_t bytes = size() * 2 * sizeof(int64_t);
  for (const ColumnBuffer& column : columns_) bytes += column.bytes();
  return bytes;
}

void RowBuffer::update_batch() {
  std::ranges::transform(columns_, views_.begin(), &ColumnBuffer::view);
  batch_ = {size(), views_.data(), labels_.data()};
}

void RowBuffer::append(const Batch& batch, const int64_t* times, size_t begin, size_t end) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (types_[index] != Type{}) columns_[index].append(batch.columns[index], begin, end);
  }
  times_.insert(times_.end(), times + begin, times + end);
  const size_t before = labels_.size();
  labels_.resize(times_.size());
  for (size_t row = begin; row < end; ++row) labels_[before + row - begin] = label_of(batch, row);
  update_batch();
}

void RowBuffer::clear() {
  for (ColumnBuffer& column : columns_) column.clear();
  labels_.clear();
  times_.clear();
  update_batch();
}

void RowBuffer::drop_front(size_t rows) {
  RowBuffer rest(types_);
  rest.append(batch_, times(), rows, size());
  *this = std::move(rest);
}

void RowBuffer::sort_by_time() {
  if (std::ranges::is_sorted(times_)) return;
  std::vector<std::pair<int64_t, size_t>> order(size());
  for (size_t row = 0; row < size(); ++row) order[row] = {times_[row], row};
  std::ranges::sort(order);

  for (size_t index = 0; index < columns_.size(); ++index) {
    if (types_[index] == Type{}) continue;
    ColumnBuffer sorted(types_[index]);
    for (const auto& [time, row] : order) sorted.append(views_[index].at(types_[index], row));
    columns_[index] = std::move(sorted);
  }
  const std::vector<int64_t> labels = labels_;
  for (size_t row = 0; row < size(); ++row) {
    times_[row] = order[row].first;
    labels_[row] = labels[order[row].second];
  }
  update_batch();
}

}  // namespace flowjit::embed
