#include "compiler/check/build.h"

#include <algorithm>

#include "base/value_text.h"
#include "compiler/check/nested.h"
#include "compiler/plan/traverse.h"
#include "compiler/syntax/parse.h"
#include "runtime/nested/widening.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;

constexpr uint32_t kMaxExprSize = 50'000;
// Room for the conversions that come on top of what was written.
constexpr uint32_t kMaxExprDepth = syntax::kMaxDepth + 56;

Typed assemble(Context& context, plan::Expr expr, std::span<const Typed> arguments) {
  Typed result{.span = expr.span};
  for (const Typed& argument : arguments) {
    result.size += argument.size;
    result.depth = std::max(result.depth, argument.depth + 1);
    expr.arguments.push_back(argument.expr);
    if (result.size > kMaxExprSize || result.depth > kMaxExprDepth) {
      context.give_up(
          expr.span,
          fmt::format("with every `fn` written out, this has over {} terms or {} levels",
                      kMaxExprSize, kMaxExprDepth),
          "split it up with `let`");
    }
  }
  expr.span = context.place(expr.span);
  result.expr = std::make_shared<const plan::Expr>(std::move(expr));
  return result;
}

bool is_literal(const plan::ExprPtr& expr) { return expr->kind == ExprKind::Literal; }

// Of a call on literals. Nothing, with the reason in `scratch`, if it fails.
std::optional<Value> evaluate(const plan::Expr& expr, Scratch& scratch) {
  std::vector<Datum> arguments;
  for (const auto& argument : expr.arguments) {
    if (argument->literal.is_null() && !expr.call->takes_nulls) return Value(expr.type);
    arguments.push_back(argument->literal.datum());
  }
  Datum result;
  if (!expr.call->kernel(*expr.call, scratch, arguments.data(), result)) return std::nullopt;
  return Value(expr.type, result);
}

bool can_evaluate(const plan::Expr& expr) {
  return expr.kind == ExprKind::Call && !expr.call->host &&
         std::ranges::all_of(expr.arguments, is_literal);
}

// Why an expression of constants was not worked out.
std::string failure_within(const plan::Expr& expr) {
  if (can_evaluate(expr)) {
    Scratch scratch;
    evaluate(expr, scratch);
    return scratch.failure;
  }
  for (const auto& argument : expr.arguments) {
    if (std::string failure = failure_within(*argument); !failure.empty()) return failure;
  }
  return "";
}

Datum evaluate_form(ExprKind kind, std::span<const Typed> arguments) {
  if (kind == ExprKind::IsNull) return Datum::of_bool(arguments[0].datum().null);
  if (kind == ExprKind::If) {
    const Datum condition = arguments[0].datum();
    return arguments[!condition.null && condition.integer != 0 ? 1 : 2].datum();
  }
  Datum result = kind == ExprKind::Coalesce ? Datum{} : Datum::of_bool(kind == ExprKind::And);
  for (const Typed& argument : arguments) {
    const Datum value = argument.datum();
    if (value.null) {
      result = {};
    } else if (kind == ExprKind::Coalesce || (value.integer != 0) == (kind == ExprKind::Or)) {
      return value;
    }
  }
  return result;
}

bool is_text_constant(const Typed& value) {
  return value.is(TypeKind::String) && value.is_constant();
}

Typed time_from_text(Context& context, const Typed& text) {
  if (text.datum().null) return literal(Value(kTime), text.span);
  const std::string_view written = text.datum().text.view();
  if (auto time = read_iso_time(written, context.query.zone))
    return time_literal(context, *time, written, text.span);
  return context.error(
      Kind::BadLiteral, text.span, fmt::format("\"{}\" is not a time", written),
      R"(write it as "2024-03-01", "2024-03-01 09:30:00" or "2024-03-01T09:30:00Z")");
}

Type common_number(std::span<const Typed> values) {
  bool any_float = false;
  bool any_decimal = false;
  int scale = 0;
  for (const Typed& value : values) {
    if ((value.is(TypeKind::Float) && !value.exact) || value.is(TypeKind::Json)) return kFloat;
    any_float |= value.is(TypeKind::Float);
    any_decimal |= value.is(TypeKind::Decimal);
    scale = std::max<int>(scale, exactly(value).type().scale);
  }
  return any_decimal ? decimal_type(scale) : any_float ? kFloat : kInt;
}

std::string conversion_hint(const Typed& value, Type type) {
  if (type == kString && value.is(TypeKind::Bytes))
    return "convert it with `decode`, `hex` or `base64`";
  if (type == kString) return "convert it with `string(x)`";
  if (type == kBytes && value.is(TypeKind::String))
    return "convert it with `encode`, `unhex` or `from_base64`";
  if (type.is_nested() && value.is(TypeKind::String))
    return "convert it with `split` or `parse_json`";
  if (type == kDuration && value.is_number()) return "give it a unit, as in `5s` or `n * 1s`";
  if (type == kTime && value.is_number()) return "convert it with `from_epoch(n, 1s)`";
  if (type == kInt && value.is_number()) return "convert it with `int(x)`";
  if (type.kind == TypeKind::Decimal && value.is_number()) {
    return fmt::format("round it with `decimal(x, {})`", type.scale);
  }
  if (type == kFloat && value.is(TypeKind::Duration)) return "`d / 1s` is a duration in seconds";
  if (type == kBool) return "compare it with something, or test it with `is not null`";
  return "";
}

void report_mismatch(Context& context, const Typed& a, const Typed& b, std::string_view what,
                     Span span) {
  const Typed& text = a.is(TypeKind::String) ? a : b;
  std::string hint = a.is_number() ? conversion_hint(a, b.type()) : conversion_hint(b, a.type());
  if (const Type whole = (a.is(TypeKind::Struct) ? a : b).type();
      whole.kind == TypeKind::Struct && !whole.members().empty()) {
    hint = fmt::format("name one of its fields, such as `.{}`", whole.members()[0].name);
  } else if (a.type().kind >= TypeKind::Bytes || b.type().kind >= TypeKind::Bytes) {
    hint = conversion_hint(text, (&text == &a ? b : a).type());
  } else if (text.is(TypeKind::String)) {
    hint = text.is_constant()
               ? "a value in quotes is text"
               : "convert the text with `int`, `float` or `parse_time`, or declare its "
                 "column's type with `input`";
  }
  context.error(Kind::TypeMismatch, span,
                fmt::format("{} cannot mix {} and {}", what, a_type(a.type()), a_type(b.type())),
                hint);
}

bool loses_members(Type from, Type to) {
  if (from.kind != to.kind || !from.is_nested()) return false;
  if (from.kind != TypeKind::Struct) return loses_members(from.element(), to.element());
  return std::ranges::any_of(from.members(), [&](const Member& member) {
    const std::optional<size_t> index = to.find_member(member.name);
    return !index || loses_members(member.type, to.member_type(*index));
  });
}

// JSON takes the type that its use needs, and a row where it has another is bad.
bool fits_by_parts(Context& context, const Typed& value, Type type) {
  if (value.is(TypeKind::Json) || type == kJson) return true;
  if (!value.type().is_nested() || !type.is_nested()) return false;
  // A literal's numbers and times are as they were written.
  return nests_wider(value.type(), type) ||
         (value.is_constant() && !loses_members(value.type(), type) &&
          convert(context, value, type).is_constant());
}

// How well a value's type suits the others beside it.
int leadership(const Typed& value) {
  if (!value.known() || value.is(TypeKind::Null)) return 0;
  return value.is(TypeKind::Json) ? 1 : is_text_constant(value) ? 2 : 3;
}

}  // namespace

Typed literal(const Value& value, Span span) { return {plan::literal_expr(value, span), span}; }

Typed int_literal(int64_t value, Span span, Type type) {
  return literal(Value(type, Datum::of_int(value)), span);
}

Typed duration_literal(Context& context, syntax::WrittenDuration duration, Span span) {
  const Precision precision = context.precision();
  if (duration.in_nanos && !precision.is_nanos()) {
    context.wants_nanos = true;
    return context.error(Kind::BadLiteral, span,
                         "`ns` is a unit only in a query that counts in nanoseconds",
                         "declare `precision ns`");
  }
  const Int128 ticks = *precision.from_nanos(duration.nanos);
  if (ticks != saturated(ticks)) {
    return context.error(Kind::BadLiteral, span,
                         "this duration is too long to count in nanoseconds",
                         "they hold 292 years; `precision us` holds more");
  }
  Typed typed = int_literal(saturated(ticks), span, kDuration);
  typed.months = duration.months;
  return typed;
}

Typed time_literal(Context& context, WrittenTime time, std::string_view text, Span span) {
  const Zone& zone = context.query.zone;
  if (auto instant = instant_of(time, zone)) return int_literal(*instant, span, kTime);
  context.wants_nanos |= time.is_finer_than_micros();
  return context.error(Kind::BadLiteral, span,
                       fmt::format("\"{}\" {}", text, why_no_instant(time, zone)));
}

Typed leaf(ExprKind kind, Type type, Span span, size_t index) {
  return {std::make_shared<const plan::Expr>(
              plan::Expr{kind, type, span, static_cast<uint32_t>(index)}),
          span};
}

Typed special_form(Context& context, ExprKind kind, Type type, Span span,
                   std::span<const Typed> arguments) {
  if (!std::ranges::all_of(arguments, &Typed::known)) return {.span = span};
  if (type.kind == TypeKind::Null) return literal(Value(), span);
  if (std::ranges::all_of(arguments, &Typed::is_constant)) {
    return literal(Value(type, evaluate_form(kind, arguments)), span);
  }
  return assemble(context, {kind, type, span}, arguments);
}

Typed call(Context& context, Function function, Type result, Span span,
           const std::vector<Typed>& arguments, std::shared_ptr<const HostFunction> host) {
  if (!std::ranges::all_of(arguments, &Typed::known)) return {.span = span};
  Call bound{
      .function = function, .result = result, .zone = context.query.zone, .host = std::move(host)};
  std::vector<std::optional<Value>> constants;
  for (const Typed& argument : arguments) {
    bound.arguments.push_back(argument.type());
    constants.push_back(argument.is_constant() ? std::optional(argument.expr->literal)
                                               : std::nullopt);
  }
  if (auto problem = flowjit::bind(bound, constants)) {
    return context.generic ? Typed{.span = span} : context.error(Kind::Arguments, span, *problem);
  }
  Typed typed = assemble(context,
                         {.kind = ExprKind::Call,
                          .type = result,
                          .span = span,
                          .call = std::make_shared<const Call>(std::move(bound))},
                         arguments);
  // One that fails is left for run time, since its branch may never be taken.
  Scratch scratch;
  auto value = can_evaluate(*typed.expr) ? evaluate(*typed.expr, scratch) : std::nullopt;
  if (!value) return typed;
  if (result.is_blob() && !value->is_null())
    context.spend_on_constant(value->datum().text.size, span);
  return literal(*value, span);
}

Typed exactly(const Typed& value) { return value.exact ? Typed{value.exact, value.span} : value; }

Typed convert(Context& context, const Typed& value, Type type) {
  if (!value.known() || value.type() == type) return value;
  if (value.is(TypeKind::Null)) return literal(Value(type), value.span);
  if (value.exact && type.kind == TypeKind::Decimal) return convert(context, exactly(value), type);
  if (type == kTime && is_text_constant(value)) return time_from_text(context, value);
  const bool encodes = type == kBytes && value.is(TypeKind::String);
  return call(context, encodes ? Function::Encode : Function::Convert, type, value.span, {value});
}

Typed coerce(Context& context, const Typed& value, Type type, std::string_view what) {
  context.wish(value, type);
  const Typed exact = exactly(value);
  const bool fits = !value.known() || value.type() == type || value.is(TypeKind::Null) ||
                    (type == kFloat && value.is_number()) ||
                    ((type == kTime || type == kBytes) && is_text_constant(value)) ||
                    fits_by_parts(context, value, type) ||
                    (type.kind == TypeKind::Decimal &&
                     (value.is(TypeKind::Int) ||
                      (exact.is(TypeKind::Decimal) && exact.type().scale <= type.scale)));
  if (!fits) return context.wrong_type(value, what, a_type(type), conversion_hint(value, type));
  Typed result = convert(context, value, type);
  result.exact = nullptr;
  return result;
}

bool unify(Context& context, std::span<Typed> values, std::string_view what, Span span) {
  const auto leader = std::ranges::max_element(values, {}, leadership);
  Type type = values.empty()        ? Type{}
              : leader->is_number() ? common_number(values)
                                    : leader->type();
  for (const Typed& value : values) {
    if (leadership(value) == 0 || value.type() == type) continue;
    if (value.is_number() && leader->is_number()) continue;
    if ((type == kTime || type == kBytes) && is_text_constant(value)) continue;
    if (value.is(TypeKind::Json) && !type.has_parts()) continue;
    const std::optional<Type> both =
        type.has_parts() ? common_type(type, value.type()) : std::nullopt;
    if (!both) {
      report_mismatch(context, *leader, value, what, span);
      return false;
    }
    type = *both;
  }
  if (!std::ranges::all_of(values, &Typed::known)) {
    // Beside a constant int, a column may well turn out to hold fractions.
    const Type wanted = type == kInt && leader->is_constant() ? kFloat : type;
    for (const Typed& value : values) context.wish(value, wanted);
    return false;
  }
  for (Typed& value : values) value = convert(context, value, type);
  return std::ranges::all_of(values, &Typed::known);
}

Typed settled(Context& context, const Typed& value) {
  return value.is(TypeKind::Null) ? convert(context, value, kString) : value;
}

Typed require_constant(Context& context, const Typed& value, std::string_view what) {
  if (!value.known() || value.is_constant()) return value;
  if (context.generic) return {.span = value.span};
  if (std::string failure = failure_within(*value.expr); !failure.empty()) {
    return context.error(Kind::BadConstant, value.span, std::move(failure));
  }
  return context.error(Kind::NotConstant, value.span, fmt::format("{} must be a constant", what),
                       "use a literal, a param, or an expression of those");
}

}  // namespace flowjit::check
