#include "runtime/scalars/quotient.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <limits>

#include "base/arithmetic.h"

namespace flowjit {
namespace {

using Unsigned128 = unsigned __int128;

// A natural number, lowest word first. The largest is a 192-bit sum by 10^38 by 2^53 or so.
using Natural = std::array<uint64_t, 8>;

Natural natural(Unsigned128 low, uint64_t high = 0) {
  return {static_cast<uint64_t>(low), static_cast<uint64_t>(low >> 64), high};
}

Natural power_of_two(int exponent) {
  Natural power{};
  power.at(exponent / 64) = uint64_t{1} << (exponent % 64);
  return power;
}

Natural operator*(const Natural& a, const Natural& b) {
  Natural product{};
  for (size_t i = 0; i < a.size(); ++i) {
    Unsigned128 carry = 0;
    for (size_t j = 0; i + j < product.size(); ++j) {
      carry += Unsigned128{a[i]} * b[j] + product[i + j];
      product[i + j] = static_cast<uint64_t>(carry);
      carry >>= 64;
    }
  }
  return product;
}

// Of two neighbouring floats, the one that is nearer to dividend / divisor.
double nearer_of(double below, double above, const Natural& dividend, const Natural& divisor) {
  constexpr int kBits = std::numeric_limits<double>::digits + 1;
  int exponent = 0;
  const double fraction = std::frexp(below, &exponent);
  const Natural halfway = natural(static_cast<uint64_t>(std::ldexp(fraction, kBits)) + 1);
  exponent -= kBits;
  const Natural left = dividend * power_of_two(std::max(-exponent, 0));
  const Natural right = divisor * halfway * power_of_two(std::max(exponent, 0));
  const std::strong_ordering order = std::lexicographical_compare_three_way(
      left.rbegin(), left.rend(), right.rbegin(), right.rend());
  if (std::is_eq(order)) return std::bit_cast<uint64_t>(below) % 2 == 0 ? below : above;
  return std::is_lt(order) ? below : above;
}

}  // namespace

double nearest_quotient(WideSum dividend, Int128 divisor, int exponent) {
  auto low = static_cast<Unsigned128>(dividend.low);
  int64_t high = dividend.wraps - (dividend.low < 0 ? 1 : 0);
  const double sign = (high < 0) != (divisor < 0) ? -1 : 1;
  if (high < 0) {
    high = ~high + (low == 0 ? 1 : 0);
    low = -low;
  }
  if (divisor < 0) divisor = -divisor;
  const Int128 up = kPowersOfTen.at(std::max(exponent, 0));
  const Int128 down = kPowersOfTen.at(std::max(-exponent, 0));

  // With its 11 spare bits, a long double leaves about one quotient in a hundred in doubt.
  using Wide = long double;
  constexpr Wide kSlack = 4 * std::numeric_limits<Wide>::epsilon();
  const Wide estimate = (Wide(high) * 0x1p128L + Wide(low)) * Wide(up) / Wide(divisor) / Wide(down);
  const auto below = static_cast<double>(estimate * (1 - kSlack));
  const auto above = static_cast<double>(estimate * (1 + kSlack));
  if (below == above) return sign * below;
  return sign * nearer_of(below, above, natural(low, high) * natural(up),
                          natural(divisor) * natural(down));
}

}  // namespace flowjit
