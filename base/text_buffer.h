#pragma once

#include <string_view>

#include "base/buffer.h"

namespace flowjit {

// Text that is written straight into its room.
class TextBuffer {
 public:
  char* room(size_t size) { return bytes_.reserve(size_ + size) + size_; }
  void end_at(const char* end) { size_ = end - bytes_.data(); }
  void append(std::string_view text) { size_ += text.copy(room(text.size()), text.size()); }
  void append(char c) {
    *room(1) = c;
    ++size_;
  }
  void clear() { size_ = 0; }
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  Buffer<char> bytes_;
  size_t size_ = 0;
};

}  // namespace flowjit
