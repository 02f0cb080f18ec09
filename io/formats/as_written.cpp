#include "io/formats/as_written.h"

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

// Printing takes longer than parsing, so this settles most long floats without it. A float prints
// as the nearest of the shortest decimals that read back as it. So 0.30000000000000004 is printed
// if it is within half of its last digit of the float, and both 0.3 and 0.3000000000000001 are
// more than half a float's step away.
bool surely_prints_as(double value, std::string_view text) {
  constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
  take(text, "-");
  const std::string_view whole = take_digits(text);
  const size_t decimals = text.size() - 1;
  value = std::abs(value);
  if (whole.empty() || (whole[0] == '0' && whole.size() > 1) || decimals - 2 > kMostDecimals - 2 ||
      text[0] != '.' || !(value >= 1e-4 && value < 1e15)) {
    return false;
  }
  if (text.find('e') != std::string_view::npos || text.find('E') != std::string_view::npos)
    return false;
  const auto bits = std::bit_cast<uint64_t>(value);
  if (bits % kLeadingBit == 0) return false;  // The step below a power of two is shorter.
  // All of these count in the same unit.
  const int shift = 1075 - static_cast<int>(bits >> 52);
  const Int128 digit = Int128{1} << shift;
  const Int128 step = kPowersOfTen[decimals];
  const Int128 exact = (bits % kLeadingBit + kLeadingBit) * step;
  const Int128 nearest = (exact + digit / 2) >> shift;
  const Int128 error = nearest * digit - exact;
  if (nearest >= kPowersOfTen[17] || error == digit / 2) return false;
  const int last = text.back() - '0';
  const int last_two = (text[decimals - 1] - '0') * 10 + last;
  return static_cast<int64_t>(nearest) % 100 == last_two && 2 * (last * digit - error) > step &&
         2 * ((10 - last) * digit + error) > step;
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
