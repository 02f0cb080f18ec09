#include <cmath>
#include <functional>

#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

// The float nearest to the int settles it, unless that is the other number.
int order_of_int_and_float(int64_t whole, double real) {
  const auto nearest = static_cast<double>(whole);
  if (nearest != real) return nearest > real ? 1 : -1;
  return static_cast<int>(whole - static_cast<Int128>(real));
}

int order_of(const Operands& in) {
  if (in.call.arguments[0] == kInt && in.call.arguments[1] == kFloat) {
    return order_of_int_and_float(in.integer(0), in.real(1));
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
