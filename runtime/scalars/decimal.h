#pragma once

#include <optional>

#include "base/type.h"

namespace flowjit {

// The nearest float to value / 10^scale.
double decimal_to_float(Int128 value, int scale);

// value / 10^scale, less the nearest float. The two together have about 30 digits of it.
double float_error(Int128 value, int scale);

// The float `weight` of the way between two that were made from decimals of this scale, worked out
// in their digits: halfway from 0.10 to 0.20 is 0.15, where floats give 0.15000000000000002.
// Nothing if the floats are too coarse to tell those digits.
std::optional<double> between_decimals(double low, double high, double weight, int scale);

// Rounds the number as it is written, so 2.675 gives 2.68 although the float lies just below.
// Ties go away from zero. Nothing if the result needs more than 38 digits, or for NaN.
std::optional<Int128> float_to_decimal(double value, int scale);

// Ties go away from zero. `divisor` is not zero.
Int128 divide_rounding(Int128 value, Int128 divisor);

// Rounds likewise. Nothing if the result needs more than 38 digits.
std::optional<Int128> rescale(Int128 value, int from_scale, int to_scale);

}  // namespace flowjit
