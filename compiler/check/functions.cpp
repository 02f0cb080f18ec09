#include <algorithm>
#include <array>
#include <limits>

#include "base/unicode.h"
#include "compiler/check/aggregates.h"
#include "compiler/check/expressions.h"
#include "compiler/check/nested.h"
#include "compiler/syntax/text.h"

// Calls of functions: the user's, then the host's, then those built in.
namespace flowjit::check {
namespace {

using syntax::Expr;
using Arguments = std::vector<Typed>;

// A function with one signature.
struct Plain {
  std::string_view name;
  Function function;
  Type result;
  std::array<Type, 3> parameters;
  size_t optional = 0;
};

constexpr auto kPlain = std::to_array<Plain>({
    {"sqrt", Function::Sqrt, kFloat, {kFloat}},
    {"pow", Function::Pow, kFloat, {kFloat, kFloat}},
    {"exp", Function::Exp, kFloat, {kFloat}},
    {"ln", Function::Ln, kFloat, {kFloat}},
    {"log10", Function::Log10, kFloat, {kFloat}},
    {"log2", Function::Log2, kFloat, {kFloat}},
    {"sin", Function::Sin, kFloat, {kFloat}},
    {"cos", Function::Cos, kFloat, {kFloat}},
    {"tan", Function::Tan, kFloat, {kFloat}},
    {"asin", Function::Asin, kFloat, {kFloat}},
    {"acos", Function::Acos, kFloat, {kFloat}},
    {"atan", Function::Atan, kFloat, {kFloat}},
    {"atan2", Function::Atan2, kFloat, {kFloat, kFloat}},
    {"length", Function::Length, kInt, {kString}},
    {"lower", Function::Lower, kString, {kString}},
    {"upper", Function::Upper, kString, {kString}},
    {"trim", Function::Trim, kString, {kString}},
    {"substr", Function::Substr, kString, {kString, kInt, kInt}, 1},
    {"split_part", Function::SplitPart, kString, {kString, kString, kInt}},
    {"contains", Function::Contains, kBool, {kString, kString}},
    {"starts_with", Function::StartsWith, kBool, {kString, kString}},
    {"ends_with", Function::EndsWith, kBool, {kString, kString}},
    {"replace", Function::Replace, kString, {kString, kString, kString}},
    {"matches", Function::Matches, kBool, {kString, kString}},
    {"extract", Function::Extract, kString, {kString, kString}},
    {"year", Function::Year, kInt, {kTime}},
    {"month", Function::Month, kInt, {kTime}},
    {"day", Function::Day, kInt, {kTime}},
    {"hour", Function::Hour, kInt, {kTime}},
    {"minute", Function::Minute, kInt, {kTime}},
    {"second", Function::Second, kInt, {kTime}},
    {"weekday", Function::Weekday, kInt, {kTime}},
    {"format_time", Function::FormatTime, kString, {kTime, kString}},
    {"parse_time", Function::ParseTime, kTime, {kString, kString}, 1},
    {"to_epoch", Function::ToEpoch, kInt, {kTime, kDuration}},
});

std::string argument_of(const Expr& call, size_t index) {
  return fmt::format("argument {} of `{}`", index + 1, call.path[0].text);
}

void coerce_each(Context& context, const Expr& call, Arguments& arguments,
                 std::span<const Type> types) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = coerce(context, arguments[i], types[i], argument_of(call, i));
  }
}

Typed number_argument(Context& context, const Expr& call, const Typed& value) {
  if (value.is_number()) return value;
  return value.known() && !value.is(TypeKind::Null) && !value.is(TypeKind::Json)
             ? context.wrong_type(value, argument_of(call, 0), "a number")
             : coerce(context, value, kFloat, "");
}

Typed absolute(Context& context, const Expr& expr, Arguments& arguments) {
  if (!arguments[0].is(TypeKind::Duration))
    arguments[0] = number_argument(context, expr, arguments[0]);
  return call(context, Function::Abs, arguments[0].type(), expr.span, arguments);
}

Typed sign(Context& context, const Expr& expr, Arguments& arguments) {
  if (!arguments[0].is(TypeKind::Duration))
    arguments[0] = number_argument(context, expr, arguments[0]);
  return call(context, Function::Sign, arguments[0].is(TypeKind::Float) ? kFloat : kInt, expr.span,
              arguments);
}

Typed is_nan(Context& context, const Expr& expr, Arguments& arguments) {
  const Value nan(kFloat, Datum::of_float(std::numeric_limits<double>::quiet_NaN()));
  return call(
      context, Function::Equal, kBool, expr.span,
      {coerce(context, arguments[0], kFloat, argument_of(expr, 0)), literal(nan, expr.span)});
}

Typed extreme(Context& context, const Expr& expr, Arguments& arguments) {
  const std::string& name = expr.path[0].text;
  if (!unify(context, arguments, fmt::format("`{}`", name), expr.span)) return {};
  Typed result = arguments[0];
  for (size_t i = 1; i < arguments.size() && result.known() && !result.is(TypeKind::Null); ++i) {
    result = call(context, name == "min" ? Function::Min : Function::Max, result.type(), expr.span,
                  {result, arguments[i]});
  }
  return result;
}

Typed boundary(Context& context, const Expr& expr, Arguments& arguments) {
  const bool is_floor = expr.path[0].text == "floor";
  coerce_each(context, expr, arguments, std::array{kTime, kDuration});
  if (arguments[1].months == 0) {
    return call(context, is_floor ? Function::FloorTime : Function::PeriodEnd, kTime, expr.span,
                arguments);
  }
  return call(context, is_floor ? Function::FloorMonths : Function::PeriodEndMonths, kTime,
              expr.span, {arguments[0], int_literal(arguments[1].months, expr.span)});
}

Typed rounding(Context& context, const Expr& expr, Arguments& arguments) {
  const std::string& name = expr.path[0].text;
  if (name == "floor" && arguments.size() == 2) return boundary(context, expr, arguments);
  arguments[0] = number_argument(context, expr, arguments[0]);
  if (arguments.size() == 2)
    arguments[1] = coerce(context, arguments[1], kInt, argument_of(expr, 1));
  const Function function = name == "floor"  ? Function::Floor
                            : name == "ceil" ? Function::Ceil
                                             : Function::Round;
  return call(context, function, arguments[0].type(), expr.span, arguments);
}

Typed from_epoch(Context& context, const Expr& expr, Arguments& arguments) {
  return call(context, Function::FromEpoch, kTime, expr.span,
              {number_argument(context, expr, exactly(arguments[0])),
               coerce(context, arguments[1], kDuration, argument_of(expr, 1))});
}

Typed conversion(Context& context, const Expr& expr, Arguments& arguments) {
  const std::string& name = expr.path[0].text;
  const Typed& value = arguments[0];
  Type type = name == "int" ? kInt : name == "float" ? kFloat : kString;
  if (name == "decimal") {
    const Typed scale = constant_of(context, arguments[1], kInt, "the number of decimals");
    if (!scale.known()) return {};
    if (scale.datum().integer < 0 || scale.datum().integer > kDecimalDigits) {
      return context.error(Kind::BadConstant, scale.span, "a decimal has from 0 to 38 decimals");
    }
    type = decimal_type(static_cast<int>(scale.datum().integer));
  }
  if (type != kString && (value.is(TypeKind::Time) || value.is(TypeKind::Duration))) {
    return context.wrong_type(
        value, argument_of(expr, 0), "a number, a bool or a string",
        value.is(TypeKind::Time) ? "use `to_epoch(t, 1s)`" : "`d / 1s` is a duration in seconds");
  }
  if (type != kString && (value.type().is_nested() || value.is(TypeKind::Bytes))) {
    return context.wrong_type(value, argument_of(expr, 0), "a number, a bool or a string");
  }
  // By way of its text, so that JSON is rounded as a string is.
  Typed result =
      convert(context, value.is(TypeKind::Json) ? convert(context, value, kString) : value, type);
  result.exact = nullptr;
  return result;
}

// A function whose types depend on its arguments.
struct Generic {
  std::string_view name;
  size_t least;
  size_t most;
  Typed (*build)(Context&, const Expr&, Arguments&);
};

constexpr auto kGeneric = std::to_array<Generic>({
    {"abs", 1, 1, absolute},
    {"sign", 1, 1, sign},
    {"is_nan", 1, 1, is_nan},
    {"min", 2, SIZE_MAX, extreme},
    {"max", 2, SIZE_MAX, extreme},
    {"floor", 1, 2, rounding},
    {"ceil", 1, 1, rounding},
    {"round", 1, 2, rounding},
    {"period_end", 2, 2, boundary},
    {"from_epoch", 2, 2, from_epoch},
    {"int", 1, 1, conversion},
    {"float", 1, 1, conversion},
    {"decimal", 2, 2, conversion},
    {"string", 1, 1, conversion},
});

// Its value depends on where the row or the firing stands.
struct Positional {
  std::string_view name;
  size_t least = 0;
  size_t most = 0;
};

constexpr auto kPositional = std::to_array<Positional>({
    {"row_time"},
    {"flushed"},
    {"previous", 1, 2},
    {"next", 1, 2},
    {"interpolate", 1, 1},
    {"pane"},
    {"fired_at"},
    {"fired_by"},
});

// What other languages call things.
constexpr auto kElsewhere = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"mean", "`avg`"},
    {"average", "`avg`"},
    {"std", "`stddev`"},
    {"variance", "`var`"},
    {"nunique", "`count_distinct`"},
    {"size", "`count()`"},
    {"len", "`length`"},
    {"coalesce", "`a ?? b`"},
    {"ifnull", "`a ?? b`"},
    {"fillna", "`a ?? b`"},
    {"isnull", "`x is null`"},
    {"concat", "an f-string: f\"{a}{b}\""},
    {"lag", "`previous` in a `rolling` stage"},
    {"shift", "`previous` in a `rolling` stage"},
    {"diff", "`x - previous(x)` in a `rolling` stage"},
    {"log", "`ln` or `log10`"},
    {"power", "`pow`"},
    {"substring", "`substr`"},
    {"least", "`min(a, b)`"},
    {"greatest", "`max(a, b)`"},
    {"date_trunc", "`floor(t, 1d)`"},
    {"date", "`floor(t, 1d)`"},
    {"cast", "`int`, `float`, `decimal` or `string`"},
    {"str", "`string`"},
    {"time", "`parse_time` or `from_epoch`"},
    {"now", "`row_time()`"},
    {"percentile", "`quantile`"},
    {"strftime", "`format_time`"},
    {"strptime", "`parse_time`"},
    {"regexp_matches", "`matches`"},
    {"duration", "a unit, as in `n * 1s`"},
    {"prod", "`product`"},
    {"lead", "`next` in a `rolling` stage"},
    {"isnan", "`is_nan`"},
    {"kurt", "`kurtosis`"},
    {"skewness", "`skew`"},
    {"regr_slope", "`slope`"},
    {"value_counts", "`most_common`, or a window with `key by`"},
    {"list", "`collect`"},
    {"array_agg", "`collect`"},
    {"collect_list", "`collect`"},
    {"explode", "an `unnest` stage"},
    {"unnest", "an `unnest` stage"},
    {"list_value", "`[a, b]`"},
    {"struct_pack", "`{a, b = 1}`"},
});

Typed unknown_function(Context& context, const syntax::Name& name) {
  std::vector<std::string> names = function_names();
  for (const auto& [own, declaration] : context.program.functions) names.push_back(own);
  for (const auto& host : context.host_functions) names.push_back(host->name);
  std::string hint = syntax::suggest(name.text, names);
  for (auto [other, ours] : kElsewhere) {
    if (other == fold_case(name.text)) hint = fmt::format("use {}", ours);
  }
  if (context.program.triggers.contains(name.text) || context.stdlib.find("trigger", name.text)) {
    hint = "this is a trigger: write `trigger` before it";
  }
  return context.error(Kind::UnknownFunction, name.span,
                       fmt::format("there is no function `{}`", name.text), std::move(hint));
}

Typed json(const Expr& expr, Scope& scope) {
  const std::optional<NamedValues> fields = check_members(expr, scope);
  if (!fields) return {.span = expr.span};
  Arguments arguments;
  for (size_t i = 0; i < fields->values.size(); ++i) {
    arguments.push_back(
        literal(Value(kString, Datum::of_text(fields->members[i].name)), expr.span));
    arguments.push_back(settled(scope.context, fields->values[i]));
  }
  return call(scope.context, Function::Json, kString, expr.span, arguments);
}

std::shared_ptr<const HostFunction> find_host(Context& context, const syntax::Name& name) {
  for (const auto& host : context.host_functions) {
    if (host->name == name.text && name.span.file != kStdlibFile) return host;
  }
  return nullptr;
}

// Kept out of line, so that its frame is not part of each level of nested calls.
[[gnu::noinline]] Typed apply(Context& context, const Expr& expr, Arguments& arguments) {
  const syntax::Name& name = expr.path[0];
  if (auto host = find_host(context, name)) {
    if (!has_arguments(context, expr, host->parameters.size(), host->parameters.size())) return {};
    coerce_each(context, expr, arguments, host->parameters);
    return call(context, Function::Host, host->result, expr.span, arguments, host);
  }
  if (std::optional<Typed> nested = call_nested(context, expr, arguments)) return *nested;
  if (const auto* plain = std::ranges::find(kPlain, name.text, &Plain::name);
      plain != kPlain.end()) {
    const size_t most = plain->parameters.size() - std::ranges::count(plain->parameters, Type{});
    if (!has_arguments(context, expr, most - plain->optional, most)) return {};
    coerce_each(context, expr, arguments, plain->parameters);
    return call(context, plain->function, plain->result, expr.span, arguments);
  }
  const auto* generic = std::ranges::find(kGeneric, name.text, &Generic::name);
  if (generic == kGeneric.end()) return unknown_function(context, name);
  if (!has_arguments(context, expr, generic->least, generic->most)) return {};
  return generic->build(context, expr, arguments);
}

Typed misplaced_filter(Context& context, const Expr& expr) {
  return context.error(
      Kind::Misplaced, expr.arguments.back().span,
      fmt::format("only an aggregate takes `where`, and `{}` is not one", expr.path[0].text));
}

}  // namespace

Typed check_call(const Expr& expr, Scope& scope) {
  Context& context = scope.context;
  const std::string& name = expr.path[0].text;
  const bool is_host = find_host(context, expr.path[0]) != nullptr;
  const syntax::Declaration* declared = find_function(context, expr.path[0]);
  if (is_host && !context.program.functions.contains(name)) declared = nullptr;
  const bool built_in = !declared && !is_host;

  if (built_in ? is_built_in_aggregate(expr)
               : declared && declared->kind == syntax::DeclarationKind::Aggregate) {
    return scope.aggregate(expr);
  }
  if (expr.has_filter) return misplaced_filter(context, expr);
  if (declared) return inline_function(*declared, check_arguments(expr, *declared, scope), scope);
  if (built_in && name == "json") return json(expr, scope);
  const auto* positional = std::ranges::find(kPositional, name, &Positional::name);
  if (built_in && positional != kPositional.end()) {
    return has_arguments(context, expr, positional->least, positional->most)
               ? scope.positional(expr)
               : Typed{};
  }

  const bool takes_period = built_in && (name == "floor" || name == "period_end");
  const bool exists = is_host || is_nested_function(name) ||
                      std::ranges::find(kPlain, name, &Plain::name) != kPlain.end() ||
                      std::ranges::find(kGeneric, name, &Generic::name) != kGeneric.end();
  Arguments arguments;
  for (size_t i = 0; exists && i < expr.arguments.size(); ++i) {
    arguments.push_back((takes_period && i == 1 ? check_period : check)(expr.arguments[i], scope));
  }
  return apply(context, expr, arguments);
}

std::vector<std::string> function_names() {
  std::vector<std::string> names = aggregate_names();
  names.emplace_back("json");
  std::ranges::move(nested_function_names(), std::back_inserter(names));
  for (const Plain& plain : kPlain) names.emplace_back(plain.name);
  for (const Generic& generic : kGeneric) names.emplace_back(generic.name);
  for (const Positional& positional : kPositional) names.emplace_back(positional.name);
  return names;
}

}  // namespace flowjit::check
