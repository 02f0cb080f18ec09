#include "compiler/check/expressions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/value_text.h"
#include "compiler/check/nested.h"
#include "compiler/plan/print.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using syntax::Expr;

constexpr int64_t kMaxMonths = int64_t{9998} * 12;

// The parameters of a fn. Its body sees no columns.
class FunctionScope : public Scope {
 public:
  FunctionScope(const syntax::Declaration& function, std::span<const Typed> arguments,
                Scope& caller)
      : Scope(caller.context), function_(function), arguments_(arguments), caller_(caller) {}

  std::optional<Typed> find(const Expr& path) override {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (function_.variables[i].name.text == syntax::dotted(path.path)) return arguments_[i];
    }
    return std::nullopt;
  }

  Typed missing(const Expr& path) override {
    return unknown_name(path, "a `fn` reads its arguments and params: pass columns to it");
  }

  void list(std::vector<Symbol>& symbols) const override {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const syntax::Name& name = function_.variables[i].name;
      symbols.push_back({Symbol::Kind::Variable, name.text, arguments_[i].type(), name.span});
    }
  }

  Typed positional(const Expr& call) override {
    if (!call.arguments.empty()) return Scope::positional(call);
    return context.generic ? Typed{.span = call.span} : caller_.positional(call);
  }

 private:
  const syntax::Declaration& function_;
  std::span<const Typed> arguments_;
  Scope& caller_;
};

// "-1.25e-3" as a decimal, if it fits one.
plan::ExprPtr exact_literal(const Expr& expr) {
  const size_t mark = std::min(expr.text.find_first_of("eE"), expr.text.size());
  std::string digits = expr.text.substr(0, mark);
  const size_t point = digits.find('.');
  int64_t scale = point == std::string::npos ? 0 : static_cast<int64_t>(mark - point - 1);
  if (mark < expr.text.size()) {
    auto exponent = parse_int(expr.text.substr(mark + (expr.text[mark + 1] == '+' ? 2 : 1)));
    if (!exponent || *exponent < -kDecimalDigits || *exponent > kDecimalDigits) return nullptr;
    scale -= *exponent;
  }
  std::erase(digits, '.');
  for (; scale < 0; ++scale) digits += '0';
  auto unscaled = parse_decimal(digits, 0);
  if (!unscaled || scale > kDecimalDigits) return nullptr;
  return literal(Value(decimal_type(static_cast<int>(scale)), Datum::of_decimal(*unscaled)),
                 expr.span)
      .expr;
}

Typed check_literal(const Expr& expr, Context& context) {
  switch (expr.kind) {
    case syntax::ExprKind::Bool:
      return int_literal(expr.text == "true" ? 1 : 0, expr.span, kBool);
    case syntax::ExprKind::Int:
      if (auto value = parse_int(expr.text)) return int_literal(*value, expr.span);
      return context.error(Kind::BadLiteral, expr.span, "this number does not fit a 64-bit int",
                           "add `.0` for a float, or for an exact value beside a decimal");
    case syntax::ExprKind::Float: {
      auto value = parse_float(expr.text);
      if (!value || std::isinf(*value)) {
        return context.error(Kind::BadLiteral, expr.span, "this number does not fit a float");
      }
      Typed typed = literal(Value(kFloat, Datum::of_float(*value)), expr.span);
      typed.exact = exact_literal(expr);
      return typed;
    }
    case syntax::ExprKind::String:
      return literal(Value(kString, Datum::of_text(expr.text)), expr.span);
    case syntax::ExprKind::Duration:
      return duration_literal(context, expr.duration, expr.span);
    default:
      return literal(Value(), expr.span);
  }
}

std::string param_hint(const Wording& wording, const std::string& name) {
  constexpr std::string_view kStandIn = "NAME";
  std::string option = wording.param;
  if (const size_t at = option.find(kStandIn); at != std::string::npos) {
    option.replace(at, kStandIn.size(), name);
  }
  return "give it a default, or set it with " + option;
}

// A path that is no name itself may lead into a value: `item.sku`.
std::optional<Typed> find_part(const Expr& path, Scope& scope) {
  Context& context = scope.context;
  Expr start = path;
  while (start.path.size() > 1) {
    start.path.pop_back();
    start.span.end = start.path.back().span.end;
    std::optional<Typed> value = scope.find_whole(start);
    if (const auto param = context.program.params.find(syntax::dotted(start.path));
        !value && param != context.program.params.end() && param->second.value.type().has_parts()) {
      value = param->second.value;
    }
    if (!value) continue;
    value->span = start.span;
    for (const syntax::Name& name : std::span(path.path).subspan(start.path.size())) {
      value = member_of(context, *value, name);
    }
    return value;
  }
  return std::nullopt;
}

Typed check_path(const Expr& path, Scope& scope) {
  std::optional<Typed> found = scope.find(path);
  if (!found) found = find_part(path, scope);
  Context& context = scope.context;
  auto param = context.program.params.find(path.path[0].text);
  const bool is_tick = !found && syntax::dotted(path.path) == "tick";
  const bool is_param = param != context.program.params.end() && path.span.file != kStdlibFile;
  if (is_tick && !is_param && !scope.may_find_tick()) found = int_literal(1, path.span, kDuration);
  if (!found && path.path.size() == 1 && is_param) {
    found = param->second.value;
    if (param->second.missing && context.wants_plan) {
      context.error(Kind::Param, param->second.declaration->name.span,
                    fmt::format("the param `{}` has no value", param->first),
                    param_hint(context.query.wording, param->first));
    }
  }
  Typed value = found ? std::move(*found) : scope.missing(path);
  value.span = path.span;
  return value;
}

std::vector<Typed> check_each(const Expr& expr, Scope& scope) {
  std::vector<Typed> values;
  values.reserve(expr.arguments.size());
  for (const Expr& argument : expr.arguments) values.push_back(check(argument, scope));
  return values;
}

Typed format_string(Context& context, Span span, std::vector<Typed>& pieces) {
  for (Typed& piece : pieces) piece = convert(context, piece, kString);
  return pieces.size() == 1 ? pieces[0] : call(context, Function::Concat, kString, span, pieces);
}

Typed logic(Context& context, const Expr& expr, std::vector<Typed>& values) {
  const std::string what =
      fmt::format("what `{}` takes", expr.kind == syntax::ExprKind::Not ? "not" : expr.text);
  for (Typed& value : values) value = coerce(context, value, kBool, what);
  if (expr.kind == syntax::ExprKind::Not)
    return call(context, Function::Not, kBool, expr.span, values);
  return special_form(context,
                      expr.kind == syntax::ExprKind::And ? plan::ExprKind::And : plan::ExprKind::Or,
                      kBool, expr.span, values);
}

Typed membership(Context& context, Span span, std::vector<Typed>& values) {
  std::vector<Typed> unified = values;
  if (!unify(context, unified, "`in`", span)) return {.span = span};
  // One float among them must not round the ints and decimals.
  if (!unified[0].is(TypeKind::Float)) values = std::move(unified);
  std::vector<Typed> tests;
  for (size_t i = 1; i < values.size(); ++i)
    tests.push_back(binary(context, "==", span, values[0], values[i]));
  return tests.size() == 1 ? tests[0]
                           : special_form(context, plan::ExprKind::Or, kBool, span, tests);
}

Typed choice(Context& context, const Expr& expr, std::vector<Typed>& values) {
  const bool is_if = expr.kind == syntax::ExprKind::If;
  if (is_if) values[0] = coerce(context, values[0], kBool, "a condition");
  if (!unify(context, std::span(values).subspan(is_if ? 1 : 0), is_if ? "`if`" : "`??`",
             expr.span)) {
    return {.span = expr.span};
  }
  return special_form(context, is_if ? plan::ExprKind::If : plan::ExprKind::Coalesce,
                      values.back().type(), expr.span, values);
}

Typed combine(Context& context, const Expr& expr, std::vector<Typed> values) {
  switch (expr.kind) {
    case syntax::ExprKind::Format:
      return format_string(context, expr.span, values);
    case syntax::ExprKind::List:
      return make_list(context, expr.span, std::move(values));
    case syntax::ExprKind::Index:
      return element_of(context, values[0], values[1], expr.span);
    case syntax::ExprKind::Member:
      return member_of(context, values[0], expr.path[0]);
    case syntax::ExprKind::Negate:
      return negate(context, expr.span, values[0]);
    case syntax::ExprKind::Binary:
      return binary(context, expr.text, expr.span, values[0], values[1]);
    case syntax::ExprKind::Not:
    case syntax::ExprKind::And:
    case syntax::ExprKind::Or:
      return logic(context, expr, values);
    case syntax::ExprKind::IsNull:
      values[0] = settled(context, values[0]);
      return special_form(context, plan::ExprKind::IsNull, kBool, expr.span, values);
    case syntax::ExprKind::In:
      return membership(context, expr.span, values);
    case syntax::ExprKind::If:
    case syntax::ExprKind::Coalesce:
      return choice(context, expr, values);
    default:
      return check_literal(expr, context);
  }
}

Typed without_months(Context& context, Typed value) {
  if (value.months == 0) return value;
  return context.error(
      Kind::TypeMismatch, value.span, "months and years have no fixed length",
      "`mo` and `y` are for window sizes, `floor` and `period_end`; here write days, as in `30d`");
}

// `n * 1mo` is a period too.
Typed multiply(const Expr& expr, Scope& scope) {
  Typed left = check_period(expr.arguments[0], scope);
  Typed right = check_period(expr.arguments[1], scope);
  if (left.months == 0 && right.months == 0) {
    return binary(scope.context, expr.text, expr.span, std::move(left), std::move(right));
  }
  Typed& period = left.months != 0 ? left : right;
  const Typed count =
      constant_of(scope.context, without_months(scope.context, &period == &left ? right : left),
                  kInt, "a number of months or years");
  if (!count.known()) return {};
  if (count.datum().integer < 1 || count.datum().integer > kMaxMonths / std::abs(period.months)) {
    return scope.context.error(Kind::BadConstant, expr.span,
                               "a period must be more than zero and under 9,999 years");
  }
  period.months *= count.datum().integer;
  return period;
}

[[gnu::noinline]] Typed check_struct(const Expr& expr, Scope& scope) {
  const std::optional<NamedValues> members = check_members(expr, scope);
  return members ? make_struct(scope.context, expr.span, *members) : Typed{};
}

void descend(Context& context, Span span) {
  context.spend(1, span);
  if (++context.depth > syntax::kMaxDepth) {
    context.give_up(span,
                    fmt::format("with every `fn` written out, this is nested more than {} deep",
                                syntax::kMaxDepth),
                    "split it up with `let`");
  }
}

[[gnu::noinline]] void show_probe(const Expr& expr, const Typed& value, const Scope& scope) {
  Probe& probe = *scope.context.probe;
  if (expr.span.file == probe.word.file && expr.span.end + 1 == probe.word.begin)
    probe.whole = value.type();
  answer_probe(expr.label.span, value, scope);
  if (expr.path.empty()) return;
  answer_probe({expr.span.file, expr.path[0].span.begin, expr.path.back().span.end}, value, scope);
}

}  // namespace

std::optional<Typed> Scope::find(const Expr&) { return std::nullopt; }

Typed Scope::missing(const Expr& path) {
  std::vector<std::string> names;
  for (const auto& [name, param] : context.program.params) names.push_back(name);
  const std::string name = syntax::dotted(path.path);
  const std::string hint = syntax::suggest(name, names);
  return context.error(
      Kind::NotConstant, path.span,
      fmt::format("a constant is needed here, and `{}` is not a param", name),
      hint.empty() ? "write a literal, a param, or an expression of those in parentheses" : hint);
}

Typed Scope::unknown_name(const Expr& path, std::string hint) {
  std::vector<std::string> names;
  for (Symbol& symbol : symbols_of(*this)) names.push_back(std::move(symbol.name));
  const std::string name = syntax::dotted(path.path);
  if (std::string near = syntax::suggest(name, names); !near.empty()) hint = std::move(near);
  return context.error(Kind::UnknownName, path.span, fmt::format("there is no `{}` here", name),
                       std::move(hint));
}

Typed Scope::aggregate(const Expr& call) {
  return context.error(
      Kind::Misplaced, call.span,
      fmt::format("the aggregate `{}` cannot be used here", call.path[0].text),
      "aggregates follow `window` or `rolling` and do not nest; `window global` takes all rows");
}

Typed Scope::positional(const Expr& call) {
  const std::string& name = call.path[0].text;
  return context.error(
      Kind::Misplaced, call.span, fmt::format("`{}` cannot be used here", name),
      name == "previous"
          ? "it belongs in a `rolling` stage, outside its aggregates, or in a step of a `match`"
      : !call.arguments.empty() ? "it belongs in a `rolling` stage, outside its aggregates"
      : name == "row_time" || name == "flushed"
          ? "it is about one row: use it in a stage such as `let` or `where`, or "
            "inside an aggregate"
          : "it is about a firing: use it beside a `window`'s aggregates");
}

std::vector<Symbol> symbols_of(const Scope& scope) {
  std::vector<Symbol> symbols;
  scope.list(symbols);
  for (const auto& [name, param] : scope.context.program.params) {
    symbols.push_back(
        {Symbol::Kind::Param, name, param.value.type(), param.declaration->name.span});
  }
  return symbols;
}

void answer_probe(Span name, const Typed& value, const Scope& scope) {
  Probe* probe = scope.context.probe;
  if (probe == nullptr || !probe->is_in(name)) return;
  probe->value = name;
  probe->symbols = symbols_of(scope);
  // A body is checked on its own and at each use, and not all of these know its types.
  if (value.known()) probe->type = value.type();
}

Typed check_period(const Expr& expr, Scope& scope) {
  descend(scope.context, expr.span);
  Typed value = expr.kind == syntax::ExprKind::Path     ? check_path(expr, scope)
                : expr.kind == syntax::ExprKind::Call   ? check_call(expr, scope)
                : expr.kind == syntax::ExprKind::Struct ? check_struct(expr, scope)
                : expr.kind == syntax::ExprKind::Binary && expr.text == "*"
                    ? multiply(expr, scope)
                    : combine(scope.context, expr, check_each(expr, scope));
  --scope.context.depth;
  if (scope.context.probe != nullptr) show_probe(expr, value, scope);
  value.span = expr.span;
  return value;
}

Typed check(const Expr& expr, Scope& scope) {
  return without_months(scope.context, check_period(expr, scope));
}

bool has_arguments(Context& context, const Expr& call, size_t least, size_t most) {
  const std::string& name = call.path[0].text;
  for (const Expr& argument : call.arguments) {
    if (argument.label.text.empty()) continue;
    context.error(Kind::Arguments, argument.label.span,
                  fmt::format("the arguments of `{}` have no names", name),
                  "to compare, write `==`");
    return false;
  }
  const size_t given = call.arguments.size() - (call.has_filter ? 1 : 0);
  if (given >= least && given <= most) return true;
  const std::string count =
      least == most      ? std::to_string(least)
      : most == SIZE_MAX ? fmt::format("{} or more", least)
                         : fmt::format("{} {} {}", least, most == least + 1 ? "or" : "to", most);
  context.error(
      Kind::Arguments, call.span,
      fmt::format("`{}` takes {} argument{}, not {}", name, count, count == "1" ? "" : "s", given));
  return false;
}

const syntax::Declaration* find_function(Context& context, const syntax::Name& name) {
  auto own = context.program.functions.find(name.text);
  if (own != context.program.functions.end() && name.span.file != kStdlibFile) return own->second;
  return context.stdlib.find("aggregate", name.text);
}

std::vector<Typed> check_arguments(const Expr& call, const syntax::Declaration& callee,
                                   Scope& scope) {
  Context& context = scope.context;
  const auto& parameters = callee.variables;
  std::vector<Typed> arguments(parameters.size());
  if (!has_arguments(context, call, parameters.size(), parameters.size())) return arguments;
  for (size_t i = 0; i < parameters.size(); ++i) {
    arguments[i] = check_period(call.arguments[i], scope);
    if (!parameters[i].type) continue;
    auto type = context.resolve(*parameters[i].type);
    arguments[i] =
        type ? coerce(context, arguments[i], *type,
                      fmt::format("`{}` of `{}`", parameters[i].name.text, callee.name.text))
             : Typed{};
  }
  return arguments;
}

std::vector<Typed> generic_arguments(Context& context, const syntax::Declaration& callee) {
  std::vector<Typed> arguments;
  for (const auto& parameter : callee.variables) {
    auto type = parameter.type ? context.resolve(*parameter.type) : std::nullopt;
    arguments.push_back(type ? leaf(plan::ExprKind::Argument, *type, parameter.name.span)
                             : Typed{});
  }
  return arguments;
}

Typed inline_function(const syntax::Declaration& function, std::span<const Typed> arguments,
                      Scope& caller) {
  Context& context = caller.context;
  if (std::ranges::find(context.inlining, &function) != context.inlining.end()) {
    return context.error(Kind::Recursion, function.name.span,
                         fmt::format("`{}` calls itself", function.name.text),
                         "a `fn` is written out where it is used, so it cannot recur");
  }
  context.inlining.push_back(&function);
  FunctionScope scope(function, arguments, caller);
  Typed result = check_period(*function.value, scope);
  context.inlining.pop_back();
  context.spend(result.size / 8, function.name.span);
  return result;
}

Typed constant_of(Context& context, const Typed& value, Type type, std::string_view what) {
  Typed constant = require_constant(context, coerce(context, value, type, what), what);
  if (!constant.known() || !constant.datum().null) return constant;
  return context.error(Kind::BadConstant, value.span, fmt::format("{} cannot be null", what));
}

int64_t constant_count(Context& context, const Expr& expr, std::string_view what, int64_t least,
                       int64_t most) {
  Scope scope(context);
  const Typed value = constant_of(context, check(expr, scope), kInt, what);
  if (!value.known()) return least;
  const int64_t count = value.datum().integer;
  if (count < least) {
    context.error(Kind::BadConstant, expr.span,
                  fmt::format("{} must be at least {}, not {}", what, least, count));
  } else if (count > most) {
    context.error(Kind::Limit, expr.span,
                  fmt::format("{} can be at most {}, not {}", what, most, count));
  }
  return std::clamp(count, least, most);
}

int64_t constant_duration(Context& context, const Expr& expr, std::string_view what,
                          int64_t least) {
  Scope scope(context);
  const Typed value = constant_of(context, check(expr, scope), kDuration, what);
  if (!value.known()) return std::max<int64_t>(least, 0);
  const int64_t ticks = value.datum().integer;
  const Precision precision = context.precision();
  const int64_t most = precision.max_span();
  if (ticks > most || ticks < -most) {
    context.error(Kind::Limit, expr.span,
                  fmt::format("{} cannot be over {}", what, precision.max_span_text()));
  } else if (ticks < least) {
    context.error(
        Kind::BadConstant, expr.span,
        fmt::format("{} must be {}, not {}", what, least > 0 ? "more than zero" : "zero or more",
                    plan::print_duration(ticks, precision)));
  }
  return std::clamp(ticks, std::max(least, -most), most);
}

std::optional<Period> constant_period(Context& context, const Expr& expr, std::string_view what) {
  Scope scope(context);
  const Typed value = constant_of(context, check_period(expr, scope), kDuration, what);
  if (!value.known()) return std::nullopt;
  const Period period{value.datum().integer, value.months};
  const Precision precision = context.precision();
  if (period.ticks > precision.max_span() ||
      period.months > (precision.is_nanos() ? 100 * 12 : kMaxMonths)) {
    context.error(Kind::Limit, expr.span,
                  fmt::format("{} must be under {}", what, precision.max_span_text()));
  } else if (period.ticks <= 0 && period.months <= 0) {
    context.error(Kind::BadConstant, expr.span, fmt::format("{} must be more than zero", what));
  } else {
    return period;
  }
  return std::nullopt;
}

}  // namespace flowjit::check
