#pragma once

#include <optional>

#include "base/type.h"

namespace flowjit {

// The nearest float to value / 10^scale.
double decimal_to_float(Int128 value, int scale);

// Rounds the number as it is written, so 2.675 gives 2.68 although the float lies just below.
// Ties go away from zero. Nothing if the result needs more than 38 digits, or for NaN.
std::optional<Int128> float_to_decimal(double value, int scale);

// Ties go away from zero. `divisor` is not zero.
Int128 divide_rounding(Int128 value, Int128 divisor);

// Rounds likewise. Nothing if the result needs more than 38 digits.
std::optional<Int128> rescale(Int128 value, int from_scale, int to_scale);

}  // namespace flowjit
