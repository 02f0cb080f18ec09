// Functions on lists, as DuckDB has them.

#include <algorithm>
#include <cmath>

#include "base/unicode.h"
#include "runtime/scalars/binding.h"
#include "runtime/scalars/quotient.h"

namespace flowjit::scalars {
namespace {

std::vector<Datum> elements_of(const Operands& in, size_t argument, bool with_nulls = true) {
  const Type type = in.call.arguments[argument].element();
  const Parts parts = in.parts(argument);
  std::vector<Datum> elements;
  elements.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (with_nulls || !parts.is_null(i)) elements.push_back(parts.at(i, type));
  }
  return elements;
}

bool give_list(const Operands& in, std::span<const Datum> elements) {
  const Type type = in.call.result.element();
  return in.give_parts([&](PartsWriter& out) {
    for (const Datum& element : elements) out.add(type, element);
  });
}

auto is_less_as(Type type) {
  return [type](const Datum& a, const Datum& b) { return compare(type, a, b) < 0; };
}

// With no separator, into its characters.
bool split(const Operands& in) {
  return in.give_parts([&](PartsWriter& out) {
    const std::string_view separator = in.text(1);
    for (std::string_view rest = in.text(0); out.size() <= kMaxValueBytes;) {
      const size_t end =
          separator.empty() ? first_characters(rest, 1).size() : rest.find(separator);
      out.add(kString, Datum::of_text(rest.substr(0, end)));
      if (end >= rest.size()) break;
      rest.remove_prefix(end + separator.size());
    }
  });
}

bool join_texts(const Operands& in) {
  std::string text;
  std::string_view separator;
  for (const Datum& element : elements_of(in, 0, false)) {
    text.append(std::exchange(separator, in.text(1)))
        .append(to_text(in.call.arguments[0].element(), element, in.call.zone));
    if (text.size() > kMaxText) return in.too_long();
  }
  return in.give_copy(text);
}

bool range(const Operands& in) {
  const Int128 step = in.integer(2);
  const Int128 span = Int128{in.integer(1)} - in.integer(0);
  const Int128 count = step == 0 ? 0 : (span + step - (step > 0 ? 1 : -1)) / step;
  if (count > kMaxValueBytes / (sizeof(int64_t) + sizeof(uint32_t))) return in.too_large();
  return in.give_parts([&](PartsWriter& out) {
    for (Int128 i = 0; i < count; ++i)
      out.add(kInt, Datum::of_int(saturated(in.integer(0) + i * step)));
  });
}

bool position(const Operands& in) {
  const Type type = in.call.arguments[1];
  const Parts elements = in.parts(0);
  for (size_t i = 0; i < elements.size(); ++i) {
    if (compare(type, elements.at(i, type), in.arguments[1]) == 0) {
      return in.give_int(static_cast<int64_t>(i) + 1);
    }
  }
  return in.give_null();
}

// Both ends count.
bool slice(const Operands& in) {
  const Type type = in.call.result.element();
  const Parts elements = in.parts(0);
  const auto size = static_cast<int64_t>(elements.size());
  const auto from_start = [&](int64_t at) { return at < 0 ? at + size + 1 : at; };
  const int64_t last = std::min(from_start(in.integer(2)), size);
  return in.give_parts([&](PartsWriter& out) {
    for (int64_t at = std::max<int64_t>(from_start(in.integer(1)), 1); at <= last; ++at) {
      out.add(type, elements.at(at - 1, type));
    }
  });
}

// Null lists are skipped.
bool give_joined(const Operands& in, std::span<const Datum> lists) {
  const Type type = in.call.result.element();
  return in.give_parts([&](PartsWriter& out) {
    for (const Datum& list : lists) {
      if (list.null || out.size() > kMaxValueBytes) continue;
      const Parts elements(list.text);
      for (size_t i = 0; i < elements.size(); ++i) out.add(type, elements.at(i, type));
    }
  });
}

bool concat_lists(const Operands& in) {
  const std::span lists(in.arguments, in.count());
  return std::ranges::all_of(lists, &Datum::null) ? in.give_null() : give_joined(in, lists);
}

bool flatten(const Operands& in) { return give_joined(in, elements_of(in, 0)); }

// Nulls are last either way.
bool sort_list(const Operands& in) {
  std::vector<Datum> elements = elements_of(in, 0, false);
  const auto is_less = is_less_as(in.call.result.element());
  std::ranges::stable_sort(elements, [&](const Datum& a, const Datum& b) {
    return in.integer(1) != 0 ? is_less(b, a) : is_less(a, b);
  });
  elements.resize(in.parts(0).size());
  return give_list(in, elements);
}

bool reverse_list(const Operands& in) {
  std::vector<Datum> elements = elements_of(in, 0);
  std::ranges::reverse(elements);
  return give_list(in, elements);
}

bool intersect(const Operands& in) {
  const auto is_less = is_less_as(in.call.result.element());
  std::vector<Datum> others = elements_of(in, 1, false);
  std::ranges::sort(others, is_less);
  std::vector<bool> is_taken(others.size());
  std::vector<Datum> common;
  for (const Datum& element : elements_of(in, 0, false)) {
    const size_t at = std::ranges::lower_bound(others, element, is_less) - others.begin();
    if (at == others.size() || is_less(element, others[at]) || is_taken[at]) continue;
    is_taken[at] = true;
    common.push_back(element);
  }
  return give_list(in, common);
}

bool list_total(const Operands& in) {
  const Type type = in.call.arguments[0].element();
  const std::vector<Datum> elements = elements_of(in, 0, false);
  if (elements.empty()) return in.give_null();
  const int64_t count = in.call.function == Function::ListAvg ? std::ssize(elements) : 1;
  if (type == kFloat) {
    long double total = 0;
    for (const Datum& element : elements) total += element.real;
    return in.give_float(static_cast<double>(total) / static_cast<double>(count));
  }
  WideSum total;
  for (const Datum& element : elements) {
    const Int128 term = type.kind == TypeKind::Decimal ? element.decimal : element.integer;
    if (__builtin_add_overflow(total.low, term, &total.low)) total.wraps += term < 0 ? -1 : 1;
  }
  if (in.call.result == kFloat) return in.give_float(nearest_quotient(total, count, -type.scale));
  return total.wraps != 0 ? in.overflow() : in.give_exact(floor_div<Int128>(total.low, count));
}

bool list_increase(const Operands& in) {
  const std::vector<Datum> readings = elements_of(in, 0);
  if (in.call.result == kFloat) {
    double total = readings.size() == 1 ? readings[0].real * 0 + 0.0 : 0;  // inf - inf is NaN.
    for (size_t i = 1; i < readings.size(); ++i) {
      const double now = readings[i].real;
      total += now < readings[i - 1].real ? now : now - readings[i - 1].real;
    }
    return in.give_float(total);
  }
  const auto exact = [&](size_t i) -> Int128 {
    return in.call.result.kind == TypeKind::Decimal ? readings[i].decimal : readings[i].integer;
  };
  Int128 total = 0;
  for (size_t i = 1; i < readings.size(); ++i) {
    Int128 step = exact(i);
    if ((step >= exact(i - 1) && __builtin_sub_overflow(step, exact(i - 1), &step)) ||
        __builtin_add_overflow(total, step, &total)) {
      return in.overflow();
    }
  }
  return in.give_exact(total);
}

// As for `min` and `max`, a NaN wins.
bool list_extreme(const Operands& in) {
  const Type type = in.call.result;
  const std::vector<Datum> elements = elements_of(in, 0, false);
  if (elements.empty()) return in.give_null();
  const Datum greatest = std::ranges::max(elements, is_less_as(type));
  if (in.call.function == Function::ListMax || (type == kFloat && std::isnan(greatest.real))) {
    return in.give(greatest);
  }
  return in.give(std::ranges::min(elements, is_less_as(type)));
}

}  // namespace

void bind_split(Binding& binding) { binding.use<split>(true); }
void bind_join_texts(Binding& binding) { binding.use<join_texts>(true); }
void bind_range(Binding& binding) { binding.use<range>(true); }
void bind_slice(Binding& binding) { binding.use<slice>(); }
void bind_flatten(Binding& binding) { binding.use<flatten>(); }
void bind_sort_list(Binding& binding) { binding.use<sort_list>(); }
void bind_reverse_list(Binding& binding) { binding.use<reverse_list>(); }
void bind_intersect(Binding& binding) { binding.use<intersect>(); }

void bind_position(Binding& binding) {
  binding.use<position>();
  binding.call.can_give_null = true;
}

void bind_concat_lists(Binding& binding) {
  binding.use<concat_lists>(true);
  binding.call.takes_nulls = true;
}

void bind_list_total(Binding& binding) {
  binding.use<list_total>(binding.call.result != kFloat);
  binding.call.can_give_null = true;
}

void bind_list_increase(Binding& binding) {
  binding.use<list_increase>(binding.call.result != kFloat);
}

void bind_list_extreme(Binding& binding) {
  binding.use<list_extreme>();
  binding.call.can_give_null = true;
}

}  // namespace flowjit::scalars
