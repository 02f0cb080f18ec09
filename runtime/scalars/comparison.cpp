#include <cmath>
#include <functional>

#include "base/arithmetic.h"
#include "runtime/scalars/binding.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::scalars {
namespace {

int sign_of(Int128 value) { return static_cast<int>(value > 0) - static_cast<int>(value < 0); }

// The float nearest to an int or a decimal settles it, unless that is the other number. A float
// with a fraction then counts as it is printed, so that 0.10 equals 0.1.
int order_against_float(Int128 digits, int scale, double real) {
  const double nearest = decimal_to_float(digits, scale);
  if (nearest != real) return nearest > real ? 1 : -1;
  if (real == std::floor(real)) {
    const Int128 one = kPowersOfTen.at(scale);
    const Int128 wholes = floor_div(digits, one) - static_cast<Int128>(real);
    return sign_of(wholes != 0 ? wholes : floor_mod(digits, one));
  }
  const std::optional<Int128> printed = float_to_decimal(real, scale);
  return printed ? sign_of(digits - *printed) : -sign_of(digits);
}

int order_of(const Operands& in) {
  if (in.call.arguments[0] != kFloat && in.call.arguments[1] == kFloat) {
    return order_against_float(in.exact(0), in.call.arguments[0].scale, in.real(1));
  }
  return compare(in.call.arguments[0], in.arguments[0], in.arguments[1]);
}

template <typename Relation>
bool holds(const Operands& in) {
  return in.give_bool(Relation()(order_of(in), 0));
}

bool invert(const Operands& in) { return in.give_bool(in.integer(0) == 0); }

// Of equals, the first.
bool extreme(const Operands& in) {
  if (in.call.result == kFloat && std::isunordered(in.real(0), in.real(1))) {
    return in.give(in.arguments[std::isnan(in.real(0)) ? 0 : 1]);
  }
  const bool second_wins = in.call.function == Function::Min ? order_of(in) > 0 : order_of(in) < 0;
  return in.give(in.arguments[second_wins ? 1 : 0]);
}

}  // namespace

void bind_comparison(Binding& binding) {
  switch (binding.call.function) {
    case Function::Equal:
      return binding.use<holds<std::equal_to<>>>();
    case Function::NotEqual:
      return binding.use<holds<std::not_equal_to<>>>();
    case Function::Less:
      return binding.use<holds<std::less<>>>();
    case Function::LessEqual:
      return binding.use<holds<std::less_equal<>>>();
    case Function::Greater:
      return binding.use<holds<std::greater<>>>();
    default:
      return binding.use<holds<std::greater_equal<>>>();
  }
}

void bind_not(Binding& binding) { binding.use<invert>(); }
void bind_extreme(Binding& binding) { binding.use<extreme>(); }

}  // namespace flowjit::scalars
