#include "embed/row_buffer.h"
#include "runtime/columns/packed_text.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace flowjit::embed {

RowBuffer::RowBuffer(std::span<const Type> types)
    : types_(types.begin(), types.end()), views_(types.size()) {
  for (const Type type : types) columns_.emplace_back(type.is_blob() ? decimal_type(0) : type);
  update_batch();
}

size_t RowBuffer::bytes() const {
  size_t bytes = size() * 2 * sizeof(int64_t) + long_texts_.mark();
  for (const ColumnBuffer& column : columns_) bytes += column.bytes();
  return bytes;
}

void RowBuffer::update_batch() {
  for (size_t index = 0; index < columns_.size(); ++index) {
    views_[index] = columns_[index].view();
    if (!types_[index].is_blob()) continue;
    views_[index].form = long_texts_.mark() != 0 ? TextForm::Packed : TextForm::Short;
  }
  batch_ = {size(), views_.data(), labels_.data()};
}

void RowBuffer::append_texts(ColumnBuffer& column, const ColumnView& from, size_t begin,
                             size_t end) {
  if (from.form == TextForm::Offsets) {
    for (size_t row = begin; row < end; ++row) {
      const Datum text = from.at(kString, row);
      const auto words = std::bit_cast<Int128>(PackedText::borrow(text.text.view()));
      column.append(text.null ? text : Datum::of_decimal(words));
    }
  } else {
    column.append(from, begin, end);
  }
  if (from.form == TextForm::Short) return;
  for (PackedText& text :
       std::span(reinterpret_cast<PackedText*>(column.words()) + size(), end - begin)) {
    if (text.is_long()) text.data = long_texts_.keep(text.view()).data;
  }
}

void RowBuffer::append(const Batch& batch, const int64_t* times, size_t begin, size_t end) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (types_[index].is_blob()) {
      append_texts(columns_[index], batch.columns[index], begin, end);
    } else if (types_[index] != Type{}) {
      columns_[index].append(batch.columns[index], begin, end);
    }
  }
  times_.insert(times_.end(), times + begin, times + end);
  if (batch.labels != nullptr) {
    labels_.insert(labels_.end(), batch.labels + begin, batch.labels + end);
  } else {
    labels_.resize(times_.size());
    std::iota(labels_.end() - static_cast<ptrdiff_t>(end - begin), labels_.end(),
              label_of(batch, begin));
  }
  update_batch();
}

void RowBuffer::clear() {
  for (ColumnBuffer& column : columns_) column.clear();
  long_texts_.release(0);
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
    const Type type = columns_[index].type();
    ColumnBuffer sorted(type);
    for (const auto& [time, row] : order) sorted.append(views_[index].at(type, row));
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
