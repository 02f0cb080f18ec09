#include "runtime/nested/order.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/value_text.h"
#include "runtime/nested/json_cursor.h"

namespace flowjit {
namespace {

Type part_type(Type type, size_t index) {
  return type.kind == TypeKind::Struct ? type.member_type(index) : type.element();
}

// Empty if its parts count in the order that they have.
std::vector<size_t> order_of_parts(Type type, Parts parts) {
  std::vector<size_t> order(type.kind == TypeKind::Map ? parts.size() : 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return compare_nested(type.element(), parts.bytes(a), parts.bytes(b)) < 0;
  });
  return order;
}

int compare_json(std::string_view a, std::string_view b) {
  if (a == b) return 0;
  const auto number = [](std::string_view text) {
    const std::optional<double> real = parse_float(text);
    return real ? Datum::of_float(*real) : Datum{};
  };
  if (const int sign = compare(kFloat, number(a), number(b))) return sign;
  TextBuffer first;
  TextBuffer second;
  write_compact(first, a);
  write_compact(second, b);
  return first.view().compare(second.view());
}

}  // namespace

int compare_nested(Type type, Text a, Text b) {
  if (type == kJson) return compare_json(a.view(), b.view());
  const Parts first(a);
  const Parts second(b);
  const std::vector<size_t> first_order = order_of_parts(type, first);
  const std::vector<size_t> second_order = order_of_parts(type, second);
  for (size_t at = 0; at < std::min(first.size(), second.size()); ++at) {
    const size_t i = first_order.empty() ? at : first_order[at];
    const size_t j = second_order.empty() ? at : second_order[at];
    const Type part = part_type(type, at);
    if (const int sign = compare(part, first.at(i, part), second.at(j, part))) return sign;
    if (first.is_absent(i) != second.is_absent(j)) return first.is_absent(i) ? 1 : -1;
  }
  return first.size() < second.size() ? -1 : first.size() > second.size() ? 1 : 0;
}

bool has_several_forms(Type type) {
  return type.holds(TypeKind::Json) || type.holds(TypeKind::Map) ||
         (type.is_nested() && type.holds(TypeKind::Float));
}

void add_canonical(PartsWriter& out, Type type, const Datum& value) {
  if (type == kFloat && !value.null) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    return out.add(type, Datum::of_float(std::isnan(value.real) ? kNan : value.real + 0.0));
  }
  if (value.null || !has_several_forms(type)) return out.add(type, value);
  if (type == kJson) {
    TextBuffer compact;
    write_compact(compact, value.text.view());
    return out.add(type, Datum::of_text(compact.view()));
  }
  const Parts parts(value.text);
  const std::vector<size_t> order = order_of_parts(type, parts);
  const PartsWriter::Open whole = out.open();
  for (size_t at = 0; at < parts.size(); ++at) {
    const size_t index = order.empty() ? at : order[at];
    const Type part = part_type(type, at);
    parts.is_absent(index) ? out.add_absent() : add_canonical(out, part, parts.at(index, part));
  }
  out.close(whole);
  out.end_part();
}

}  // namespace flowjit
