#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "io/text.h"

// Finds where values end in JSON text that is padded.
namespace flowjit::io {

inline constexpr uint64_t kOnes = 0x0101010101010101;
inline constexpr uint64_t kHighBits = 0x80 * kOnes;

// Only the lowest flag of these is certain, as a borrow may set higher ones.
inline uint64_t flag_below(uint64_t word, uint8_t limit) {
  return (word - limit * kOnes) & ~word & kHighBits;
}
inline uint64_t flag_equal(uint64_t word, uint8_t byte) {
  return flag_below(word ^ (byte * kOnes), 1);
}

// The first quote, backslash or control character. The padding holds one.
[[gnu::always_inline]] inline const char* plain_text_end(const char* at) {
  for (;; at += 8) {
    const uint64_t word = load_word(at);
    const uint64_t flags = flag_equal(word, '"') | flag_equal(word, '\\') | flag_below(word, ' ');
    if (flags != 0) return at + std::countr_zero(flags) / 8;
  }
}

// Null if there are none.
[[gnu::always_inline]] inline const char* digits_end(const char* at) {
  if (!is_digit(*at)) return nullptr;
  for (;; at += 8) {
    const uint64_t values = load_word(at) ^ ('0' * kOnes);
    const uint64_t flags = ((values + (0x80 - 10) * kOnes) | values) & kHighBits;
    if (flags != 0) return at + std::countr_zero(flags) / 8;
  }
}

inline const char* word_end(const char* at) {
  for (const std::string_view word : {"null", "true", "false", "NaN", "Infinity", "-Infinity"}) {
    if (*at == word[0] && std::string_view(at, word.size()) == word) return at + word.size();
  }
  return nullptr;
}

// The end of the number, `true`, `false` or `null` at `at`, or null. NaN and Infinity pass too,
// since Python writes them.
[[gnu::always_inline]] inline const char* token_end(const char* at) {
  const char* const digits = at + (*at == '-');
  const char* end = digits_end(digits);
  if (end == nullptr) return word_end(at);
  if ((*digits == '0') & (end > digits + 1)) return nullptr;
  if (*end == '.') end = digits_end(end + 1);
  if (end == nullptr || (*end | 0x20) != 'e') return end;
  return digits_end(end + (end[1] == '+' || end[1] == '-' ? 2 : 1));
}

}  // namespace flowjit::io
