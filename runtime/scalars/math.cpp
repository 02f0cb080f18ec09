#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "runtime/scalars/binding.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::scalars {
namespace {

template <double (*function)(double)>
bool apply(const Operands& in) {
  return in.give_float(function(in.real(0)));
}

// A square is one multiplication, as generated code has it.
bool power(const Operands& in) {
  return in.give_float(in.real(1) == 2 ? in.real(0) * in.real(0)
                                       : std::pow(in.real(0), in.real(1)));
}

bool angle(const Operands& in) { return in.give_float(std::atan2(in.real(0), in.real(1))); }

bool float_sign(const Operands& in) {
  const double value = in.real(0);
  return in.give_float(std::isnan(value) ? value : (value > 0) - (value < 0));
}

bool exact_sign(const Operands& in) { return in.give_int((in.exact(0) > 0) - (in.exact(0) < 0)); }

Int128 one_of(const Operands& in) { return kPowersOfTen[in.call.result.scale]; }

bool floor_exact(const Operands& in) {
  return in.give_exact(in.exact(0) - floor_mod(in.exact(0), one_of(in)));
}

bool ceil_exact(const Operands& in) {
  return in.give_exact(in.exact(0) + floor_mod(-in.exact(0), one_of(in)));
}

// No value has digits further than this from the point.
int decimals_of(const Operands& in) {
  return in.count() == 1 ? 0 : static_cast<int>(std::clamp<int64_t>(in.integer(1), -400, 400));
}

bool round_exact(const Operands& in) {
  const int scale = in.call.arguments[0].scale;
  const int decimals = std::min(decimals_of(in), scale);
  const Int128 rounded = *rescale(in.exact(0), scale, decimals);
  return in.give_exact(rescale(rounded, decimals, in.call.result.scale));
}

bool round_float(const Operands& in) {
  const int decimals = decimals_of(in);
  const auto rounded = float_to_decimal(in.real(0), decimals);
  if (!rounded) return in.give(in.arguments[0]);  // Not finite, or it has no digits that far down.
  return in.give_float(std::copysign(decimal_to_float(*rounded, decimals), in.real(0)));
}

bool rounding_error(const Operands& in) {
  return in.give_float(float_error(in.exact(0), in.call.arguments[0].scale));
}

bool checked_alpha(const Operands& in) {
  if (in.real(0) > 0 && in.real(0) <= 1) return in.give(in.arguments[0]);
  in.scratch.failure =
      fmt::format("the `alpha` of `ewma` must be more than 0 and at most 1, not {}", in.real(0));
  return false;
}

bool has_fraction(const Binding& binding) { return binding.call.result.scale > 0; }

}  // namespace

void bind_floor(Binding& binding) {
  if (binding.kind(0) == TypeKind::Float) return binding.use<apply<::floor>>();
  binding.use<floor_exact>(has_fraction(binding));
}

void bind_ceil(Binding& binding) {
  if (binding.kind(0) == TypeKind::Float) return binding.use<apply<::ceil>>();
  binding.use<ceil_exact>(has_fraction(binding));
}

void bind_round(Binding& binding) {
  const bool to_whole = binding.call.arguments.size() == 1;
  if (binding.kind(0) == TypeKind::Float) {
    return to_whole ? binding.use<apply<::round>>() : binding.use<round_float>();
  }
  const auto decimals = to_whole ? Datum::of_int(0) : binding.constant(1);
  binding.use<round_exact>(!decimals || decimals->integer < binding.call.result.scale);
}

void bind_sqrt(Binding& binding) { binding.use<apply<::sqrt>>(); }
void bind_pow(Binding& binding) { binding.use<power>(); }
void bind_exp(Binding& binding) { binding.use<apply<::exp>>(); }
void bind_ln(Binding& binding) { binding.use<apply<::log>>(); }
void bind_log10(Binding& binding) { binding.use<apply<::log10>>(); }
void bind_log2(Binding& binding) { binding.use<apply<::log2>>(); }
void bind_sin(Binding& binding) { binding.use<apply<::sin>>(); }
void bind_cos(Binding& binding) { binding.use<apply<::cos>>(); }
void bind_tan(Binding& binding) { binding.use<apply<::tan>>(); }
void bind_asin(Binding& binding) { binding.use<apply<::asin>>(); }
void bind_acos(Binding& binding) { binding.use<apply<::acos>>(); }
void bind_atan(Binding& binding) { binding.use<apply<::atan>>(); }
void bind_atan2(Binding& binding) { binding.use<angle>(); }
void bind_sign(Binding& binding) {
  binding.kind(0) == TypeKind::Float ? binding.use<float_sign>() : binding.use<exact_sign>();
}
void bind_rounding_error(Binding& binding) { binding.use<rounding_error>(); }
void bind_alpha(Binding& binding) { binding.use<checked_alpha>(true); }

}  // namespace flowjit::scalars
