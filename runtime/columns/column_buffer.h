#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"
#include "base/block.h"
#include "runtime/columns/batch.h"

namespace flowjit {

// A column that owns its values, in the layout of a ColumnView. Rows are either appended, or made
// by `resize` and then written in place. It keeps its memory when it is cleared.
class ColumnBuffer {
 public:
  explicit ColumnBuffer(Type type = {}, Reuse reuse = Reuse::Never) : words_(reuse), text_(reuse) {
    reset(type);
  }

  void reset(Type type);
  void clear() { reset(type_); }

  Type type() const { return type_; }
  size_t bytes() const;
  // It lasts until the column changes.
  ColumnView view() const;
  int64_t* words() const { return words_.data(); }
  bool is_valid(size_t row) const { return validity_.empty() || bit_at(validity_.data(), row); }

  void append(const Datum& datum);
  void append(const ColumnView& from, size_t begin, size_t end);

  // Gives the words. New rows are valid, and have no value yet.
  int64_t* resize(size_t rows) {
    rows_ = rows;
    if (!validity_.empty()) validity_.resize(rows / 8 + 1, 0xFF);
    return words_.reserve(rows * width() + 1);
  }
  void set_null(size_t row) {
    if (validity_.empty()) validity_.assign(rows_ / 8 + 1, 0xFF);
    validity_[row / 8] &= ~(1U << row % 8);
  }
  // Each row takes one, in order, even a null. Gives the size of all the text so far.
  size_t set_text(size_t row, std::string_view text) {
    const size_t begin = words_[row];
    const size_t end = begin + text.size();
    text.copy(reserve_text(end) + begin, text.size());
    words_[row + 1] = static_cast<int64_t>(end);
    return end;
  }
  // For a caller that writes the text and its offsets itself.
  char* reserve_text(size_t bytes) { return text_.reserve(bytes); }

 private:
  size_t width() const { return type_.kind == TypeKind::Decimal ? 2 : 1; }

  Type type_;
  size_t rows_ = 0;
  Block<int64_t> words_;
  Block<char> text_;
  std::vector<uint8_t> validity_;  // Empty until the first null.
};

// Turns a byte a row into a bit a row, in place: bools are quicker to write as bytes. It reads up
// to a multiple of 8 bytes.
void pack_bits(void* bytes, size_t rows);

}  // namespace flowjit
