#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/scalars/scalar.h"

// What the files of kernels share. Nothing outside this folder includes it.
namespace flowjit::scalars {

// What a kernel is given. Each `give` and `fail` returns what the kernel returns.
struct Operands {
  const Call& call;
  Scratch& scratch;
  const Datum* arguments;
  Datum& result;

  size_t count() const { return call.arguments.size(); }
  int64_t integer(size_t i) const { return arguments[i].integer; }
  double real(size_t i) const { return arguments[i].real; }
  Int128 decimal(size_t i) const { return arguments[i].decimal; }
  std::string_view text(size_t i) const { return arguments[i].text.view(); }
  Parts parts(size_t i) const { return Parts(arguments[i].text); }
  // An int, time, duration or decimal, in its own units.
  Int128 exact(size_t i) const {
    return call.arguments[i].kind == TypeKind::Decimal ? decimal(i) : integer(i);
  }

  bool give(Datum value) const {
    result = value;
    return true;
  }
  bool give_null() const { return give({}); }
  bool give_bool(bool value) const { return give(Datum::of_bool(value)); }
  bool give_int(int64_t value) const { return give(Datum::of_int(value)); }
  bool give_float(double value) const { return give(Datum::of_float(value)); }
  // `value` must outlive the call: it lies in an argument, or in `scratch`.
  bool give_text(std::string_view value) const { return give(Datum::of_text(value)); }
  bool give_copy(std::string_view value) const { return give_text(scratch.keep(value).view()); }
  // A nested value, whose parts `add` writes.
  template <typename Add>
  bool give_parts(Add add) const {
    PartsWriter& out = scratch.parts;
    out.clear();
    const PartsWriter::Open value = out.open();
    add(out);
    return out.size() > kMaxValueBytes ? too_large() : give_copy(out.close(value).view());
  }
  // As the call's int, time, duration or decimal; an overflow if that cannot hold it.
  bool give_exact(std::optional<Int128> value) const;
  bool give_nearest(long double value) const;

  // "CALL: cause", with the call's values.
  bool fail(std::string_view cause) const;
  bool overflow() const;
  bool too_long() const;
  bool too_large() const;
};

using Body = bool (*)(const Operands&);

// A call that is being bound.
struct Binding {
  Call& call;
  std::span<const std::optional<Value>> constants;
  std::optional<std::string> error;

  TypeKind kind(size_t i) const { return call.arguments[i].kind; }
  // Nothing for a null too, since the kernel then never runs.
  std::optional<Datum> constant(size_t i) const {
    if (i >= constants.size() || !constants[i] || constants[i]->is_null()) return std::nullopt;
    return constants[i]->datum();
  }
  // Whether the argument is known to be this number, in its own units.
  bool is(size_t i, int value) const;

  template <Body body>
  void use(bool can_fail = false) {
    call.can_fail = can_fail;
    call.kernel = [](const Call& bound, Scratch& scratch, const Datum* arguments, Datum& result) {
      return body({bound, scratch, arguments, result});
    };
  }
};

using Binder = void(Binding&);

// arithmetic.cpp
Binder bind_add, bind_subtract, bind_multiply, bind_divide, bind_floor_divide, bind_modulo,
    bind_negate, bind_abs;
// comparison.cpp
Binder bind_comparison, bind_not, bind_extreme;
// conversion.cpp
Binder bind_convert, bind_json;
// math.cpp
Binder bind_floor, bind_ceil, bind_round, bind_sqrt, bind_pow, bind_exp, bind_ln, bind_log10,
    bind_log2, bind_sin, bind_cos, bind_tan, bind_asin, bind_acos, bind_atan, bind_atan2, bind_sign,
    bind_rounding_error, bind_alpha;
// strings.cpp
Binder bind_length, bind_lower, bind_upper, bind_trim, bind_substr, bind_split_part, bind_contains,
    bind_starts_with, bind_ends_with, bind_replace, bind_concat;
// nested.cpp
Binder bind_make, bind_make_map, bind_member, bind_element, bind_canonical, bind_size, bind_has,
    bind_map_parts, bind_reshape;
// lists.cpp
Binder bind_split, bind_join_texts, bind_range, bind_position, bind_slice, bind_concat_lists,
    bind_flatten, bind_sort_list, bind_reverse_list, bind_intersect, bind_list_total,
    bind_list_extreme, bind_list_increase;
// edits.cpp
Binder bind_edit;
// encodings.cpp
Binder bind_encoding;
// patterns.cpp
Binder bind_matches, bind_extract;
// times.cpp
Binder bind_year, bind_month, bind_day, bind_hour, bind_minute, bind_second, bind_weekday,
    bind_floor_time, bind_period_end, bind_format_time, bind_parse_time, bind_from_epoch,
    bind_to_epoch;

}  // namespace flowjit::scalars
