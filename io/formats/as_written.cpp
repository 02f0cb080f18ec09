#include "io/formats/as_written.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/value_text.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kMostDecimals = 20;
constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMostDecimals + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

bool has_letter(std::string_view text) {
  uint64_t bytes = 0;
  if (text.size() < 8 || text.size() > 24) {
    for (const char c : text) bytes |= static_cast<uint8_t>(c);
  } else {
    bytes = load_word(text.begin()) | load_word(text.begin() + text.size() / 2 - 4) |
            load_word(text.end() - 8);
  }
  return (bytes & 0x4040404040404040) != 0;
}

// Printing takes longer than parsing, so this settles most long floats without it. A float prints
// as the nearest of the shortest decimals that read back as it. So 0.30000000000000004 is printed
// if it is within half of its last digit of the float, and both 0.3 and 0.3000000000000001 are
// more than half a float's step away.
bool surely_prints_as(double value, std::string_view text) {
  constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
  text.remove_prefix(std::signbit(value) && !text.empty() ? 1 : 0);
  value = std::abs(value);
  if (!(value >= 1e-4 && value < 1e15)) return false;
  const auto bits = std::bit_cast<uint64_t>(value);
  const int exponent = static_cast<int>(bits >> 52) - 1023;
  // 1233 / 4096 is the logarithm of 2.
  size_t whole = static_cast<size_t>(std::max(exponent, 0) * 1233 / 4096) + 1;
  whole += static_cast<int64_t>(value) >= static_cast<int64_t>(kPowersOfTen[whole]) ? 1 : 0;
  const size_t decimals = text.size() - whole - 1;
  if (decimals - 2 > kMostDecimals - 2 || text[whole] != '.' || !is_digit(text[0]) ||
      has_letter(text) || bits % kLeadingBit == 0) {  // The step below a power of two is shorter.
    return false;
  }
  // All of these count in the same unit.
  const int shift = 52 - exponent;
  const Int128 digit = Int128{1} << shift;
  const Int128 step = kPowersOfTen[decimals];
  const Int128 exact = (bits % kLeadingBit + kLeadingBit) * step;
  const Int128 nearest = (exact + (digit >> 1)) >> shift;
  const Int128 error = (nearest << shift) - exact;
  if (nearest >= kPowersOfTen[17] || 2 * error == digit) return false;
  const int last = text.back() - '0';
  const int last_two = (text[text.size() - 2] - '0') * 10 + last;
  const Int128 above_shorter = last * digit - error;
  return static_cast<int64_t>(nearest) % 100 == last_two && 2 * above_shorter > step &&
         2 * (10 * digit - above_shorter) > step;
}

}  // namespace

bool prints_as(int64_t value, std::string_view text) {
  char printed[kMaxValueText];
  return text == std::string_view(printed, write_int(printed, value));
}

bool prints_as(double value, std::string_view text) {
  char printed[kMaxValueText];
  return surely_prints_as(value, text) ||
         text == std::string_view(printed, write_float(printed, value));
}

}  // namespace flowjit::io
