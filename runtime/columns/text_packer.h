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
    uint64_t words[2];
    std::memcpy(words, bytes, sizeof words);
    const std::array<uint64_t, 2>& mask = kMasks[std::min<size_t>(size, 16)];
    const uint64_t if_long = -uint64_t{size > PackedText::kInlineBytes};
    const uint64_t head = (words[0] & mask[0]) | (std::bit_cast<uint64_t>(bytes) & if_long);
    return {std::bit_cast<const char*>(head), (words[1] & mask[1]) |
                                                  (size << PackedText::kTagShift & ~if_long) |
                                                  ((PackedText::kLongTag | size) & if_long)};
  }

  // The same, for one that is known to be short.
  static PackedText pack_short(const char* bytes, size_t size) {
    uint64_t words[2];
    std::memcpy(words, bytes, sizeof words);
    return {std::bit_cast<const char*>(words[0] & kMasks[size][0]),
            (words[1] & kMasks[size][1]) | size << PackedText::kTagShift};
  }

  // Sets the rows from offsets into `text`, and finishes. False if some go backwards, or make too
  // long a text.
  template <typename Offset>
  bool pack_offsets(const void* offsets, const char* text, size_t rows, ColumnView& view);

 private:
  // For each size that lies inline, the bytes that it keeps.
  static constexpr auto kMasks = [] {
    std::array<std::array<uint64_t, 2>, 17> masks{};
    for (size_t kept = 0; kept <= PackedText::kInlineBytes; ++kept) {
      const __uint128_t mask = (__uint128_t{1} << 8 * kept) - 1;
      masks[kept] = {static_cast<uint64_t>(mask), static_cast<uint64_t>(mask >> 64)};
    }
    return masks;
  }();

  void describe(bool has_long_texts, ColumnView& view) const;

  bool hashes_;
  Buffer<PackedText> texts_;
};

}  // namespace flowjit
