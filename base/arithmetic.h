#pragma once

#include <array>
#include <cstdint>

#include "base/type.h"

namespace flowjit {

// Python's // and %. The quotient must be representable.
template <typename T>
constexpr T floor_div(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <typename T>
constexpr T floor_mod(T a, T b) {
  const T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr bool fits_decimal(Int128 value) {
  return -kPowersOfTen.back() < value && value < kPowersOfTen.back();
}

// Of one of Arrow's bitmaps.
inline bool bit_at(const void* bits, size_t index) {
  return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace flowjit
