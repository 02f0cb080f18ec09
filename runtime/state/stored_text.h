#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "runtime/state/meter.h"

namespace flowjit::state {

static_assert(std::endian::native == std::endian::little);

// A string in a record. Up to 15 bytes lie inline, padded with zeros, with their count in the last
// byte, so that short keys hash and compare as two words. All zeros is the empty string.
struct StoredText {
  static constexpr size_t kInlineBytes = 15;
  static constexpr int kTagShift = 56;
  static constexpr uint64_t kLongTag = uint64_t{0xFF} << kTagShift;

  const char* data = nullptr;  // Of a long text.
  uint64_t tail = 0;           // kLongTag and the size, for a long text.

  // A long text stays where it is until `own` is called.
  static StoredText borrow(std::string_view text) {
    if (text.size() > kInlineBytes) return {text.data(), kLongTag | text.size()};
    StoredText stored;
    text.copy(reinterpret_cast<char*>(&stored), text.size());
    stored.tail |= uint64_t{text.size()} << kTagShift;
    return stored;
  }

  bool is_long() const { return tail >= kLongTag; }

  std::string_view view() const {
    if (is_long()) return {data, tail - kLongTag};
    return {reinterpret_cast<const char*>(this), tail >> kTagShift};
  }

  // If this throws, the text is left empty.
  void own(Meter& meter) {
    if (!is_long()) return;
    const std::string_view text = view();
    *this = {};
    void* copy = resize(nullptr, 0, text.size(), meter);
    std::memcpy(copy, text.data(), text.size());
    *this = borrow({static_cast<const char*>(copy), text.size()});
  }

  void clear(Meter& meter) {
    if (is_long()) release(const_cast<char*>(data), view().size(), meter);
    *this = {};
  }

  void assign(std::string_view text, Meter& meter) {
    StoredText copy = borrow(text);
    copy.own(meter);
    clear(meter);
    *this = copy;
  }
};

}  // namespace flowjit::state
