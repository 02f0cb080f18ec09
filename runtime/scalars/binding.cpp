#include "runtime/scalars/binding.h"

#include <fmt/format.h>

#include <cmath>

#include "base/arithmetic.h"
#include "base/json_string.h"
#include "base/unicode.h"

namespace flowjit::scalars {
namespace {

std::string show_argument(const Operands& operands, size_t i) {
  const Type type = operands.call.arguments[i];
  if (operands.arguments[i].null) return "null";
  const std::string text = to_text(type, operands.arguments[i], operands.call.zone);
  const std::string_view shown = first_characters(text, 60);
  return (type == kString || type == kBytes ? json_string(shown) : std::string(shown)) +
         (shown.size() < text.size() ? "..."
          : type == kDuration        ? "s"
                                     : "");
}

// As a query would spell it, with values for arguments.
std::string show_call(const Operands& operands) {
  const Call& call = operands.call;
  const std::string_view name = function_name(call.function);
  if (call.function <= Function::Modulo) {
    return fmt::format("{} {} {}", show_argument(operands, 0), name, show_argument(operands, 1));
  }
  std::string list;
  for (size_t i = 0; i < operands.count(); ++i) {
    list += (i == 0 ? "" : ", ") + show_argument(operands, i);
  }
  if (call.function != Function::Convert) return fmt::format("{}({})", name, list);
  if (call.result.kind != TypeKind::Decimal) {
    return fmt::format("{}({})", type_name(call.result), list);
  }
  return fmt::format("decimal({}, {})", list, call.result.scale);
}

std::string range_of(Type type, Precision precision) {
  if (type == kTime) return fmt::format("is outside {}", precision.years());
  if (type == kDuration) return "does not fit in a duration";
  if (type == kFloat) return "does not fit in a float";
  if (type == kInt) return "does not fit in an int (64 bits); a decimal or a float holds more";
  return fmt::format("does not fit in the {} digits of a {}", kDecimalDigits, type_name(type));
}

}  // namespace

bool Operands::give_exact(std::optional<Int128> value) const {
  if (!value) return overflow();
  if (call.result.kind == TypeKind::Decimal) {
    return fits_decimal(*value) ? give(Datum::of_decimal(*value)) : overflow();
  }
  const auto narrow = static_cast<int64_t>(*value);
  const bool fits = call.result.kind == TypeKind::Time ? call.zone.precision().times().holds(*value)
                                                       : narrow == *value;
  return fits ? give_int(narrow) : overflow();
}

bool Operands::give_nearest(long double value) const {
  if (std::isnan(value)) return fail(fmt::format("no {} is NaN", type_name(call.result)));
  if (std::abs(value) > 1e30L) return overflow();
  return give_exact(static_cast<Int128>(std::round(value)));
}

bool Operands::fail(std::string_view cause) const {
  scratch.failure = fmt::format("{}: {}", show_call(*this), cause);
  return false;
}

bool Operands::overflow() const {
  scratch.failure = fmt::format("overflow: {} {}", show_call(*this),
                                range_of(call.result, call.zone.precision()));
  return false;
}

bool Operands::too_long() const {
  return fail(fmt::format("the text would be longer than the limit of {} MiB", kMaxText >> 20));
}

bool Operands::too_large() const {
  scratch.failure = fmt::format("{} would give a value of more than the limit of {} MiB",
                                function_name(call.function), kMaxValueBytes >> 20);
  return false;
}

bool Binding::is(size_t i, int value) const {
  const auto known = constant(i);
  if (!known) return false;
  if (kind(i) == TypeKind::Float) return known->real == value;
  return (kind(i) == TypeKind::Decimal ? known->decimal : known->integer) == value;
}

}  // namespace flowjit::scalars
