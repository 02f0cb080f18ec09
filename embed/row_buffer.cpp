#include "embed/row_buffer.h"

#include <algorithm>

namespace flowjit::embed {

ColumnView ColumnBuffer::view() const {
  return {words_.data(), validity_.empty() ? nullptr : validity_.data(), text_.data()};
}

void ColumnBuffer::clear() {
  rows_ = 0;
  words_.assign(type_ == kString ? 1 : 0, 0);
  validity_.clear();
  text_.clear();
}

void ColumnBuffer::note_validity(bool valid) {
  if (valid && validity_.empty()) return;
  validity_.resize(rows_ / 8 + 1, 0xFF);
  if (!valid) validity_.back() &= ~(1U << rows_ % 8);
}

void ColumnBuffer::append(const Datum& datum) {
  note_validity(!datum.null);
  switch (type_.kind) {
    case TypeKind::Bool:
      words_.resize(rows_ / 64 + 1);
      if (!datum.null) words_.back() |= static_cast<int64_t>(uint64_t(datum.integer) << rows_ % 64);
      break;
    case TypeKind::String:
      if (!datum.null) text_.append(datum.text.view());
      words_.push_back(static_cast<int64_t>(text_.size()));
      break;
    case TypeKind::Decimal:
      words_.push_back(static_cast<int64_t>(datum.decimal));
      words_.push_back(static_cast<int64_t>(datum.decimal >> 64));
      break;
    default:
      words_.push_back(datum.integer);
  }
  ++rows_;
}

void ColumnBuffer::append(const ColumnView& from, size_t begin, size_t end) {
  if (from.validity != nullptr || type_ == kBool) {
    for (size_t row = begin; row < end; ++row) append(from.at(type_, row));
    return;
  }
  const auto* words = static_cast<const int64_t*>(from.values);
  if (type_ == kString) {
    const int64_t shift = static_cast<int64_t>(text_.size()) - words[begin];
    text_.append(from.text + words[begin], from.text + words[end]);
    for (size_t row = begin; row < end; ++row) words_.push_back(words[row + 1] + shift);
  } else {
    const size_t width = type_.kind == TypeKind::Decimal ? 2 : 1;
    words_.insert(words_.end(), words + begin * width, words + end * width);
  }
  rows_ += end - begin;
  if (!validity_.empty()) validity_.resize((rows_ + 7) / 8, 0xFF);
}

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
