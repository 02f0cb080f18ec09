#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/value_text.h"
#include "io/text.h"

// Numbers as programs write them, in text that is padded. Each gives false for any other spelling.
namespace flowjit::io {

inline constexpr uint64_t kOneInEachByte = 0x0101010101010101;

// The value of the one to eight digits that are the top bytes of `word`, the others being 0.
inline uint64_t digits_value(uint64_t word) {
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

// Each byte's value as a digit, with the first `size` (1 to 8) of them moved to the top.
inline uint64_t load_digits(const char* at, size_t size) {
  return (load_word(at) ^ ('0' * kOneInEachByte)) << (64 - 8 * size);
}

inline uint64_t flag_non_digits(uint64_t digits) {
  return ((digits + (0x80 - 10) * kOneInEachByte) | digits) & (0x80 * kOneInEachByte);
}

// Of up to 16 digits, without a branch on their number but at eight.
[[gnu::always_inline]] inline bool parse_digits(const char* at, size_t size, uint64_t& value) {
  if (size - 1 >= 16) return false;
  const uint64_t high = size > 8 ? load_digits(at, size - 8) : 0;
  const uint64_t low = size > 8 ? load_digits(at + size - 8, 8) : load_digits(at, size);
  value = digits_value(low) + (size > 8 ? digits_value(high) * 100'000'000 : 0);
  return (flag_non_digits(high) | flag_non_digits(low)) == 0;
}

[[gnu::always_inline]] inline bool starts_with_zeros(const char* at, size_t digits) {
  return (*at == '0') & (digits > 1);
}

[[gnu::always_inline]] inline bool parse_plain_int(std::string_view text, int64_t& value) {
  const bool negative = *text.begin() == '-';
  const char* const at = text.begin() + negative;
  const size_t size = text.size() - negative;
  uint64_t digits = 0;
  if (starts_with_zeros(at, text.size())) return false;  // -0 too, which prints as 0.
  if (parse_digits(at, size, digits)) [[likely]] {
    value = negative ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits);
    return true;
  }
  const std::optional<int64_t> long_value = *at != '+' ? parse_int(text) : std::nullopt;
  value = long_value.value_or(0);
  return long_value.has_value();
}

// Digits below 2^53 and a power of ten are both exact as doubles, so one division rounds correctly.
// Sets `in_doubt` unless the value is sure to print as `text`.
[[gnu::always_inline]] inline bool parse_plain_float(std::string_view text, double& value,
                                                     bool& in_doubt) {
  static constexpr uint64_t kPowers[] = {1,       10,        100,        1000,       10'000,
                                         100'000, 1'000'000, 10'000'000, 100'000'000};
  const bool negative = *text.begin() == '-';
  const char* const at = text.begin() + negative;
  const size_t size = text.size() - negative;
  const size_t whole =
      std::min<size_t>(std::countr_zero(flag_non_digits(load_digits(at, 8))) / 8, size);
  if (whole == 0 || starts_with_zeros(at, whole)) return false;
  const size_t decimals = size - whole - 1;
  if (whole < 8 && decimals - 1 < 8 && at[whole] == '.') {
    const uint64_t fraction = load_digits(at + whole + 1, decimals);
    if (flag_non_digits(fraction) == 0) [[likely]] {
      const auto digits = static_cast<int64_t>(
          digits_value(load_digits(at, whole)) * kPowers[decimals] + digits_value(fraction));
      value = static_cast<double>(digits) /
              static_cast<double>(static_cast<int64_t>(kPowers[decimals]));
      in_doubt |= (decimals > 1) & ((text.back() == '0') | (value < 1e-4));
      value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) | uint64_t{negative} << 63);
      return true;
    }
  }
  in_doubt = true;
  const std::optional<double> other = parse_float(text);
  value = other.value_or(0);
  return other.has_value();
}

[[gnu::always_inline]] inline bool parse_plain_float(std::string_view text, double& value) {
  bool ignored = false;
  return parse_plain_float(text, value, ignored);
}

}  // namespace flowjit::io
