#include "runtime/value.h"

#include <cmath>

#include "base/value_text.h"
#include "runtime/nested/json_text.h"
#include "runtime/nested/order.h"

namespace flowjit {
namespace {

template <typename T>
int order(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

}  // namespace

int compare(Type type, const Datum& a, const Datum& b) {
  if (a.null || b.null) return order(a.null, b.null);
  switch (type.held_as()) {
    case TypeKind::Float:
      if (std::isunordered(a.real, b.real)) return order(std::isnan(a.real), std::isnan(b.real));
      return order(a.real, b.real);
    case TypeKind::Decimal:
      return order(a.decimal, b.decimal);
    case TypeKind::String:
      if (type.has_parts()) return compare_nested(type, a.text, b.text);
      return a.text.view().compare(b.text.view());
    default:
      return order(a.integer, b.integer);
  }
}

std::string to_text(Type type, const Datum& datum, const Zone& zone) {
  if (datum.null) return "";
  char text[kMaxValueText];
  switch (type.kind) {
    case TypeKind::Null:
      break;
    case TypeKind::Bool:
      return datum.integer != 0 ? "true" : "false";
    case TypeKind::Int:
      return {text, write_int(text, datum.integer)};
    case TypeKind::Float:
      return {text, write_float(text, datum.real)};
    case TypeKind::Decimal:
      return {text, write_decimal(text, datum.decimal, type.scale)};
    case TypeKind::String:
      return std::string(datum.text.view());
    case TypeKind::Bytes:
      return to_base64(datum.text.view());
    case TypeKind::Json:
    case TypeKind::List:
    case TypeKind::Map:
    case TypeKind::Struct:
      return json_text(type, datum, zone);
    case TypeKind::Time:
      return {text, write_time(text, datum.integer, zone)};
    case TypeKind::Duration:
      return {text, write_duration(text, datum.integer, zone.precision())};
  }
  return "";
}

}  // namespace flowjit
