#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "runtime/columns/batch.h"
#include "runtime/columns/packed_text.h"

namespace flowjit {

// Makes a column of PackedTexts, which borrow the long ones. No branch depends on a text's size,
// since sizes vary at random.
class TextPacker {
 public:
  // With `hashes`, for a column that may be a key.
  explicit TextPacker(bool hashes) : hashes_(hashes) {}

  // Room for so many rows, each of which the caller sets.
  PackedText* start(size_t rows) { return texts_.reserve(rows + 1); }
  // Gives the first so many as the view's values.
  void finish(size_t rows, ColumnView& view);

  // The CPU follows a buffer by itself only to the end of each page.
  static void fetch_ahead(uintptr_t address) {
    __builtin_prefetch(std::bit_cast<const void*>(address + 2048), 0, 2);
  }

  // For a text that starts 16 bytes or more before the end of its buffer.
  static PackedText pack_padded(const char* bytes, size_t size) {
    static constexpr auto kMasks = [] {
      std::array<std::array<uint64_t, 2>, 17> masks{};
      for (size_t kept = 0; kept <= PackedText::kInlineBytes; ++kept) {
        const __uint128_t mask = (__uint128_t{1} << 8 * kept) - 1;
        masks[kept] = {static_cast<uint64_t>(mask), static_cast<uint64_t>(mask >> 64)};
      }
      return masks;
    }();
    uint64_t words[2];
    std::memcpy(words, bytes, sizeof words);
    const std::array<uint64_t, 2>& mask = kMasks[std::min<size_t>(size, 16)];
    const uint64_t if_long = -uint64_t{size > PackedText::kInlineBytes};
    const uint64_t head = (words[0] & mask[0]) | (std::bit_cast<uint64_t>(bytes) & if_long);
    return {std::bit_cast<const char*>(head), (words[1] & mask[1]) |
                                                  (size << PackedText::kTagShift & ~if_long) |
                                                  ((PackedText::kLongTag | size) & if_long)};
  }

  // Sets the rows from offsets into `text`. False if some go backwards, or make too long a text.
  template <typename Offset>
  bool pack_offsets(const void* offsets, const char* text, size_t rows) {
    const auto offset = [offsets](size_t row) {
      Offset at = 0;
      std::memcpy(&at, static_cast<const char*>(offsets) + row * sizeof at, sizeof at);
      return int64_t{at};
    };
    PackedText* const texts = start(rows);
    const int64_t last = offset(rows);
    int64_t begin = offset(0);
    if (begin < 0) return false;
    for (size_t row = 0; row < rows; ++row) {
      const int64_t end = offset(row + 1);
      const size_t size = static_cast<size_t>(end) - begin;
      if (size > PackedText::kMaxSize || end > last) return false;
      fetch_ahead(std::bit_cast<uintptr_t>(text) + begin);
      texts[row] = last - begin >= 16 ? pack_padded(text + begin, size)
                                      : PackedText::borrow({text + begin, size});
      begin = end;
    }
    return true;
  }

 private:
  bool hashes_;
  Buffer<PackedText> texts_;
};

}  // namespace flowjit
