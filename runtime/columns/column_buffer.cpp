#include "runtime/columns/column_buffer.h"

#include <algorithm>
#include <cstring>

namespace flowjit {

void ColumnBuffer::reset(Type type) {
  type_ = type;
  rows_ = 0;
  validity_.clear();
  if (type.is_blob()) words_.reserve(1)[0] = 0;
}

size_t ColumnBuffer::bytes() const {
  const size_t values = type_ == kBool ? (rows_ + 7) / 8 : rows_ * width() * sizeof(int64_t);
  return values + validity_.size() + (type_.is_blob() ? words_[rows_] : 0);
}

ColumnView ColumnBuffer::view() const {
  return {words_.data(), validity_.empty() ? nullptr : validity_.data(),
          text_.data() != nullptr ? text_.data() : ""};
}

void ColumnBuffer::append(const Datum& datum) {
  const size_t row = rows_;
  int64_t* const words = resize(row + 1);
  if (datum.null) set_null(row);
  switch (type_.held_as()) {
    case TypeKind::Bool:
      if (row % 64 == 0) words[row / 64] = 0;
      if (!datum.null) words[row / 64] |= static_cast<int64_t>(uint64_t(datum.integer) << row % 64);
      break;
    case TypeKind::String:
      set_text(row, datum.null ? "" : datum.text.view());
      break;
    case TypeKind::Decimal:
      std::memcpy(words + 2 * row, &datum.decimal, sizeof datum.decimal);
      break;
    default:
      words[row] = datum.integer;
  }
}

void ColumnBuffer::append(const ColumnView& from, size_t begin, size_t end) {
  if (type_ == kBool || (type_.is_blob() && from.form != TextForm::Offsets)) {
    for (size_t row = begin; row < end; ++row) append(from.at(type_, row));
    return;
  }
  const auto* words = static_cast<const int64_t*>(from.values);
  const size_t first = rows_;
  int64_t* const to = resize(first + end - begin) + first * width();
  for (size_t row = begin; from.validity != nullptr && row < end; ++row) {
    if (from.is_null(row)) set_null(first + row - begin);
  }
  if (!type_.is_blob()) {
    std::copy(words + begin * width(), words + end * width(), to);
    return;
  }
  const int64_t shift = *to - words[begin];
  std::copy(from.text + words[begin], from.text + words[end],
            reserve_text(words[end] + shift) + *to);
  for (size_t row = begin; row < end; ++row) to[row - begin + 1] = words[row + 1] + shift;
}

void pack_bits(void* bytes, size_t rows) {
  auto* const at = static_cast<uint8_t*>(bytes);
  for (size_t row = 0; row < rows; row += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, at + row, sizeof eight);
    at[row / 8] = static_cast<uint8_t>((eight & 0x0101010101010101) * 0x0102040810204080 >> 56);
  }
}

}  // namespace flowjit
