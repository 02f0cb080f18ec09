#include "runtime/scalars/decimal.h"

#include <array>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/value_text.h"

namespace flowjit {
namespace {

// Those that a float holds exactly.
constexpr auto kExactPowers = [] {
  std::array<double, 23> powers{};
  for (size_t i = 0; i < powers.size(); ++i) powers[i] = static_cast<double>(kPowersOfTen[i]);
  return powers;
}();

bool has_exact_power(int scale) { return scale >= 0 && scale < std::ssize(kExactPowers); }

Int128 magnitude(Int128 value) { return value < 0 ? -value : value; }

}  // namespace

double decimal_to_float(Int128 value, int scale) {
  // One division of exact operands rounds once.
  if (magnitude(value) <= Int128{1} << 53 && has_exact_power(scale)) {
    return static_cast<double>(static_cast<int64_t>(value)) / kExactPowers[scale];
  }
  char text[2 * kMaxValueText + 1];
  char* end = write_decimal(text, value, 0);
  *end++ = 'e';
  return *parse_float({text, write_int(end, -scale)});
}

double float_error(Int128 value, int scale) {
  // Each number is split into a float and the rest, and `fma` does not round the large product.
  const auto split = [](Int128 number) {
    const auto high = static_cast<double>(number);
    return std::pair(high, static_cast<double>(number - static_cast<Int128>(high)));
  };
  const auto [high, low] = split(value);
  if (scale == 0) return low;
  const auto [one, rest_of_one] = split(kPowersOfTen[scale]);
  const double nearest = decimal_to_float(value, scale);
  return (std::fma(-nearest, one, high) + low - nearest * rest_of_one) / one;
}

std::optional<double> between_decimals(double low, double high, double weight, int scale) {
  if (scale == 0 || !has_exact_power(scale)) return std::nullopt;
  const double from = std::round(low * kExactPowers[scale]);
  const double to = std::round(high * kExactPowers[scale]);
  if (!(std::abs(from) < 1e15 && std::abs(to) < 1e15)) return std::nullopt;
  return (from + (to - from) * weight) / kExactPowers[scale];
}

std::optional<Int128> float_to_decimal(double value, int scale) {
  if (has_exact_power(scale)) {
    // Below 1e12 the product is off by less than 0.001, which matters only beside a tie.
    const double scaled = value * kExactPowers[scale];
    const double nearest = std::round(scaled);
    if (std::abs(scaled) < 1e12 && std::abs(scaled - nearest) < 0.499) {
      return static_cast<int64_t>(nearest);
    }
  }
  char text[kMaxValueText];
  return parse_rounded_decimal({text, write_float(text, value)}, scale);
}

Int128 divide_rounding(Int128 value, Int128 divisor) {
  const Int128 rest = magnitude(value % divisor);
  if (rest < magnitude(divisor) - rest) return value / divisor;
  return value / divisor + ((value < 0) == (divisor < 0) ? 1 : -1);
}

std::optional<Int128> rescale(Int128 value, int from_scale, int to_scale) {
  const int added = to_scale - from_scale;
  if (value == 0 || added < -kDecimalDigits) return 0;
  if (added < 0) return divide_rounding(value, kPowersOfTen[-added]);
  if (added > kDecimalDigits || magnitude(value) >= kPowersOfTen[kDecimalDigits - added]) {
    return std::nullopt;
  }
  return value * kPowersOfTen[added];
}

}  // namespace flowjit
