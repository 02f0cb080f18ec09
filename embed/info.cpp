#include "embed/info.h"

#include <cstring>

#include "embed/failure.h"

namespace flowjit::embed {

flowjit_value to_c(Type type, const Datum& datum, Precision precision) {
  if (datum.null) return {};
  flowjit_value value{to_c(type, precision), {}};
  std::memcpy(&value.as, &datum.decimal, sizeof value.as);
  return value;
}

Type from_c(const flowjit_type& type) {
  const uint32_t kind = number_of(type.kind);
  require(kind <= FLOWJIT_STRUCT, "a type's kind is not a flowjit_kind");
  if (counts_nanos(type)) return kind == FLOWJIT_TIME_NS ? kTime : kDuration;
  if (kind >= FLOWJIT_BYTES) {
    const Type later{static_cast<TypeKind>(kind - kLaterKinds)};
    const std::optional<Type> whole =
        later.is_nested() ? type_with_shape(later.kind, type.scale) : later;
    if (!whole)
      misuse("a nested type must come from flowjit_parse_type, or from a query or a program");
    return *whole;
  }
  if (kind != FLOWJIT_DECIMAL) return {static_cast<TypeKind>(kind)};
  require(type.scale >= 0 && type.scale <= kDecimalDigits, "a decimal's scale is not 0 to 38");
  return decimal_type(type.scale);
}

Cell from_c(const flowjit_value& value) {
  const Type type = from_c(value.type);
  switch (type.kind) {
    case TypeKind::Null:
      return {};
    case TypeKind::Bool:
      return {type, Datum::of_bool(value.as.integer != 0)};
    case TypeKind::Int:
      return {type, Datum::of_int(value.as.integer)};
    case TypeKind::Float:
      return {type, Datum::of_float(value.as.real)};
    case TypeKind::Json:
    case TypeKind::List:
    case TypeKind::Map:
    case TypeKind::Struct:
      return {kJson, Datum::of_text(view_of(value.as.text))};
    case TypeKind::String:
    case TypeKind::Bytes:
      return {type, Datum::of_text(view_of(value.as.text))};
    case TypeKind::Decimal: {
      Int128 digits = 0;
      std::memcpy(&digits, value.as.decimal, sizeof digits);
      return {type, Datum::of_decimal(digits)};
    }
    default:
      return Cell::of_nanos(
          type, (counts_nanos(value.type) ? kNanos : kMicros).to_nanos(value.as.integer));
  }
}

int64_t convert_time(int64_t time, Precision from, Precision to) {
  if (time == kBeforeAll || time == kAfterAll || from.is_nanos() == to.is_nanos()) return time;
  return from.is_nanos() ? from.to_micros(time) : saturated(from.to_nanos(time));
}

}  // namespace flowjit::embed
