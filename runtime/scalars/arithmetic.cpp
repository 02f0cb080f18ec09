#include "base/arithmetic.h"

#include <cmath>

#include "runtime/scalars/binding.h"
#include "runtime/scalars/decimal.h"
#include "runtime/scalars/quotient.h"

// Ints, times, durations and decimals share their kernels: each works in 128 bits, and
// `give_exact` checks the result against its type.
namespace flowjit::scalars {
namespace {

bool add_exact(const Operands& in) {
  Int128 sum = 0;
  return __builtin_add_overflow(in.exact(0), in.exact(1), &sum) ? in.overflow()
                                                                : in.give_exact(sum);
}

bool subtract_exact(const Operands& in) {
  Int128 rest = 0;
  return __builtin_sub_overflow(in.exact(0), in.exact(1), &rest) ? in.overflow()
                                                                 : in.give_exact(rest);
}

bool multiply_exact(const Operands& in) {
  Int128 product = 0;
  return __builtin_mul_overflow(in.exact(0), in.exact(1), &product) ? in.overflow()
                                                                    : in.give_exact(product);
}

bool floor_divide_exact(const Operands& in) {
  if (in.exact(1) == 0) return in.give_null();
  return in.give_exact(rescale(floor_div(in.exact(0), in.exact(1)), 0, in.call.result.scale));
}

bool modulo_exact(const Operands& in) {
  return in.exact(1) == 0 ? in.give_null() : in.give_exact(floor_mod(in.exact(0), in.exact(1)));
}

bool negate_exact(const Operands& in) { return in.give_exact(-in.exact(0)); }
bool abs_exact(const Operands& in) {
  return in.exact(0) < 0 ? negate_exact(in) : in.give(in.arguments[0]);
}

bool add_floats(const Operands& in) { return in.give_float(in.real(0) + in.real(1)); }
bool subtract_floats(const Operands& in) { return in.give_float(in.real(0) - in.real(1)); }
bool multiply_floats(const Operands& in) { return in.give_float(in.real(0) * in.real(1)); }
bool negate_float(const Operands& in) { return in.give_float(-in.real(0)); }
bool abs_float(const Operands& in) { return in.give_float(std::abs(in.real(0))); }

bool divide_floats(const Operands& in) {
  return in.real(1) == 0 ? in.give_null() : in.give_float(in.real(0) / in.real(1));
}

bool modulo_floats(const Operands& in) {
  const double divisor = in.real(1);
  if (divisor == 0) return in.give_null();
  const double rest = std::fmod(in.real(0), divisor);
  if (rest == 0) return in.give_float(std::copysign(0.0, divisor));
  return in.give_float((rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

// Not floor(a / b), which gives 10 for 1 // 0.1 and so disagrees with %.
bool floor_divide_floats(const Operands& in) {
  const double value = in.real(0);
  const double divisor = in.real(1);
  if (divisor == 0) return in.give_null();
  const double rest = std::fmod(value, divisor);
  const bool rounds_down = rest != 0 && (rest < 0) != (divisor < 0);
  const double nearly_whole = (value - rest) / divisor - (rounds_down ? 1 : 0);
  if (nearly_whole == 0) return in.give_float(std::copysign(0.0, value / divisor));
  const double whole = std::floor(nearly_whole);
  return in.give_float(nearly_whole - whole > 0.5 ? whole + 1 : whole);
}

bool multiply_duration_by_float(const Operands& in) {
  return in.give_nearest(static_cast<long double>(in.integer(0)) * in.real(1));
}

bool divide_duration_by_float(const Operands& in) {
  if (in.real(1) == 0) return in.give_null();
  return in.give_nearest(static_cast<long double>(in.integer(0)) / in.real(1));
}

bool divide_duration_by_int(const Operands& in) {
  if (in.integer(1) == 0) return in.give_null();
  return in.give_exact(divide_rounding(in.integer(0), in.integer(1)));
}

bool divide_durations(const Operands& in) {
  if (in.integer(1) == 0) return in.give_null();
  return in.give_float(static_cast<double>(in.integer(0)) / static_cast<double>(in.integer(1)));
}

bool divide_decimals(const Operands& in) {
  if (in.decimal(1) == 0) return in.give_null();
  const int exponent = in.call.arguments[1].scale - in.call.arguments[0].scale;
  return in.give_float(nearest_quotient({in.decimal(0)}, in.decimal(1), exponent));
}

bool on_floats(const Binding& binding) { return binding.kind(0) == TypeKind::Float; }

void note_division(Binding& binding) {
  binding.call.can_give_null = !binding.constant(1) || binding.is(1, 0);
}

// The one quotient of 64-bit numbers that overflows is the least of them by -1.
bool may_divide_by_minus_one(const Binding& binding) {
  return !binding.constant(1) || binding.is(1, -1);
}

// A time may come from a window's bound, and lie outside the range before anything is added.
bool is_plain_zero(const Binding& binding, size_t i) {
  return binding.is(i, 0) && binding.call.result != kTime;
}

}  // namespace

void bind_add(Binding& binding) {
  if (on_floats(binding)) return binding.use<add_floats>();
  binding.use<add_exact>(!is_plain_zero(binding, 0) && !is_plain_zero(binding, 1));
}

void bind_subtract(Binding& binding) {
  if (on_floats(binding)) return binding.use<subtract_floats>();
  // Two times can be more nanoseconds apart than a duration holds.
  binding.use<subtract_exact>(binding.kind(1) == TypeKind::Time
                                  ? binding.call.zone.precision().is_nanos()
                                  : !is_plain_zero(binding, 1));
}

void bind_multiply(Binding& binding) {
  if (on_floats(binding)) return binding.use<multiply_floats>();
  if (binding.kind(1) == TypeKind::Float) return binding.use<multiply_duration_by_float>(true);
  const auto cannot_grow = [&](size_t i) { return binding.is(i, 0) || binding.is(i, 1); };
  binding.use<multiply_exact>(!cannot_grow(0) && !cannot_grow(1));
}

void bind_divide(Binding& binding) {
  note_division(binding);
  if (on_floats(binding)) return binding.use<divide_floats>();
  if (binding.kind(0) == TypeKind::Decimal) return binding.use<divide_decimals>();
  if (binding.kind(1) == TypeKind::Float) return binding.use<divide_duration_by_float>(true);
  if (binding.call.result == kFloat) return binding.use<divide_durations>();
  binding.use<divide_duration_by_int>(may_divide_by_minus_one(binding));
}

void bind_floor_divide(Binding& binding) {
  note_division(binding);
  if (on_floats(binding)) return binding.use<floor_divide_floats>();
  const bool on_decimals = binding.kind(0) == TypeKind::Decimal;
  binding.use<floor_divide_exact>(on_decimals ? binding.call.result != decimal_type(0)
                                              : may_divide_by_minus_one(binding));
}

void bind_modulo(Binding& binding) {
  note_division(binding);
  if (on_floats(binding)) return binding.use<modulo_floats>();
  binding.use<modulo_exact>();
}

void bind_negate(Binding& binding) {
  if (on_floats(binding)) return binding.use<negate_float>();
  binding.use<negate_exact>(binding.kind(0) != TypeKind::Decimal);
}

void bind_abs(Binding& binding) {
  if (on_floats(binding)) return binding.use<abs_float>();
  binding.use<abs_exact>(binding.kind(0) != TypeKind::Decimal);
}

}  // namespace flowjit::scalars
