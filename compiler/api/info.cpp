#include "compiler/api/info.h"

#include <cstring>

#include "compiler/api/failure.h"

namespace flowjit::api {

flowjit_value to_c(Type type, const Datum& datum) {
  if (datum.null) return {};
  flowjit_value value{to_c(type), {}};
  std::memcpy(&value.as, &datum.decimal, sizeof value.as);
  return value;
}

Type from_c(const flowjit_type& type) {
  const uint32_t kind = number_of(type.kind);
  require(kind <= FLOWJIT_DURATION, "a type's kind is not a flowjit_kind");
  if (kind != FLOWJIT_DECIMAL) return {static_cast<TypeKind>(kind)};
  require(type.scale >= 0 && type.scale <= kDecimalDigits, "a decimal's scale is not 0 to 38");
  return decimal_type(type.scale);
}

Datum from_c(const flowjit_value& value) {
  switch (from_c(value.type).kind) {
    case TypeKind::Null:
      return {};
    case TypeKind::Bool:
      return Datum::of_bool(value.as.integer != 0);
    case TypeKind::Float:
      return Datum::of_float(value.as.real);
    case TypeKind::String:
      return Datum::of_text(view_of(value.as.text));
    case TypeKind::Decimal: {
      Int128 digits = 0;
      std::memcpy(&digits, value.as.decimal, sizeof digits);
      return Datum::of_decimal(digits);
    }
    default:
      return Datum::of_int(value.as.integer);
  }
}

}  // namespace flowjit::api
