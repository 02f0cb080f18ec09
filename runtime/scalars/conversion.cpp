#include <fmt/format.h>

#include <cmath>

#include "base/arithmetic.h"
#include "base/unicode.h"
#include "base/value_text.h"
#include "runtime/nested/json_text.h"
#include "runtime/scalars/binding.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::scalars {
namespace {

// As a number a duration is its seconds, and a bool is 0 or 1.
int source_scale(const Call& call) {
  return call.arguments[0] == kDuration ? call.zone.precision().digits() : call.arguments[0].scale;
}

bool unchanged(const Operands& in) { return in.give(in.arguments[0]); }

bool to_string(const Operands& in) {
  return in.give_copy(to_text(in.call.arguments[0], in.arguments[0], in.call.zone));
}

bool int_to_float(const Operands& in) { return in.give_float(static_cast<double>(in.integer(0))); }

bool exact_to_float(const Operands& in) {
  return in.give_float(decimal_to_float(in.exact(0), source_scale(in.call)));
}

bool exact_to_int(const Operands& in) {
  return in.give_exact(in.exact(0) / kPowersOfTen[source_scale(in.call)]);
}

bool exact_to_decimal(const Operands& in) {
  return in.give_exact(rescale(in.exact(0), source_scale(in.call), in.call.result.scale));
}

bool float_to_int(const Operands& in) { return in.give_nearest(std::trunc(in.real(0))); }

bool real_to_decimal(const Operands& in) {
  if (std::isnan(in.real(0))) return in.fail("no decimal is NaN");
  return in.give_exact(float_to_decimal(in.real(0), in.call.result.scale));
}

bool not_a_number(const Operands& in) {
  return in.fail("the text is not a number; test it with `matches` first");
}

bool text_to_float(const Operands& in) {
  const auto value = parse_float(without_outer_space(in.text(0)));
  return value ? in.give_float(*value) : not_a_number(in);
}

// For text that did not give an int or a decimal.
bool refuse_text(const Operands& in) {
  const auto value = parse_float(without_outer_space(in.text(0)));
  return value && !std::isnan(*value) ? in.overflow() : not_a_number(in);
}

bool text_to_int(const Operands& in) {
  const std::string_view text = without_outer_space(in.text(0));
  if (const auto value = parse_int(text)) return in.give_int(*value);
  constexpr int kRoomForFraction = kDecimalDigits - 19;
  const auto value = parse_rounded_decimal(text, kRoomForFraction);
  return value ? in.give_exact(*value / kPowersOfTen[kRoomForFraction]) : refuse_text(in);
}

bool text_to_decimal(const Operands& in) {
  const auto value = parse_rounded_decimal(without_outer_space(in.text(0)), in.call.result.scale);
  return value ? in.give_exact(value) : refuse_text(in);
}

void bind_from_text(Binding& binding) {
  if (binding.call.result == kInt) return binding.use<text_to_int>(true);
  if (binding.call.result == kFloat) return binding.use<text_to_float>(true);
  binding.use<text_to_decimal>(true);
}

void bind_from_float(Binding& binding) {
  if (binding.call.result == kInt) return binding.use<float_to_int>(true);
  binding.use<real_to_decimal>(true);
}

void bind_from_exact(Binding& binding) {
  const Type from = binding.call.arguments[0];
  const Type to = binding.call.result;
  if (to == kFloat) {
    return source_scale(binding.call) == 0 && from.kind != TypeKind::Decimal
               ? binding.use<int_to_float>()
               : binding.use<exact_to_float>();
  }
  const bool from_decimal = from.kind == TypeKind::Decimal;
  const int whole_digits = (from_decimal ? kDecimalDigits : 19) - source_scale(binding.call);
  if (to == kInt) return binding.use<exact_to_int>(from_decimal && whole_digits > 18);
  binding.use<exact_to_decimal>(whole_digits + to.scale > kDecimalDigits);
}

bool json_object(const Operands& in) {
  std::string object = "{";
  for (size_t i = 0; i < in.count() && object.size() < kMaxText; ++i) {
    if (i > 0) object += i % 2 == 0 ? ',' : ':';
    object += json_text(in.call.arguments[i], in.arguments[i], in.call.zone);
  }
  object += '}';
  return object.size() > kMaxText ? in.too_long() : in.give_copy(object);
}

}  // namespace

void bind_convert(Binding& binding) {
  const Type from = binding.call.arguments[0];
  const Type to = binding.call.result;
  if (from == to) return binding.use<unchanged>();
  if (from == kJson || to.has_parts()) return bind_reshape(binding);
  if (to == kString) return binding.use<to_string>();
  if (from == kString && to == kTime) return bind_parse_time(binding);
  if (from == kTime || (from.is_blob() && from != kString) ||
      (to != kInt && to != kFloat && to.kind != TypeKind::Decimal)) {
    binding.error = fmt::format("{} cannot be converted to {}", type_name(from), type_name(to));
    return;
  }
  if (from == kString) return bind_from_text(binding);
  if (from == kFloat) return bind_from_float(binding);
  bind_from_exact(binding);
}

void bind_json(Binding& binding) {
  bool has_long_text = false;
  for (size_t i = 1; i < binding.call.arguments.size(); i += 2) {
    has_long_text = has_long_text || binding.call.arguments[i].is_blob();
  }
  binding.use<json_object>(has_long_text);
  binding.call.takes_nulls = true;
}

}  // namespace flowjit::scalars
