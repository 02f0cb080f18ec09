#pragma once

#include <cstdint>

#include "base/type.h"

namespace flowjit {

// low + wraps * 2^128, as a sum of decimals may be.
struct WideSum {
  Int128 low = 0;
  int64_t wraps = 0;
};

// The float nearest to dividend / divisor * 10^exponent, and of two the even one. The divisor is
// not zero, and the exponent is from -38 to 38.
double nearest_quotient(WideSum dividend, Int128 divisor, int exponent);

}  // namespace flowjit
