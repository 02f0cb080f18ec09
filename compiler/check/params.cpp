#include <algorithm>

#include "base/plain_text.h"
#include "base/value_text.h"
#include "compiler/check/expressions.h"
#include "compiler/check/outline.h"
#include "compiler/plan/print.h"
#include "compiler/syntax/text.h"
#include "runtime/nested/json_reader.h"

namespace flowjit::check {
namespace {

// Nothing if it is not of the type.
std::optional<Typed> from_text(Context& context, std::string text, Type type, Span span) {
  if (type == kString) return literal(Value(type, Datum::of_text(text)), span);
  if (type.is_blob()) {
    JsonReader reader(context.query.zone, JsonReader::Fit::Loose);
    const std::optional<Datum> value = reader.read(type == kBytes ? '"' + text + '"' : text, type);
    return value ? std::optional(literal(Value(type, *value), span)) : std::nullopt;
  }
  text = trim(text);
  std::erase(text, '_');
  if (auto time = type == kTime ? read_iso_time(text, context.query.zone) : std::nullopt) {
    return time_literal(context, *time, text, span);
  }
  if (auto duration = type == kDuration ? syntax::parse_duration(text) : std::nullopt) {
    return duration_literal(context, *duration, span);
  }
  std::optional<Datum> datum;
  if (type == kBool && (text == "true" || text == "false")) datum = Datum::of_bool(text == "true");
  if (auto value = type == kInt ? parse_int(text) : std::nullopt) datum = Datum::of_int(*value);
  if (auto value = type == kFloat ? parse_float(text) : std::nullopt)
    datum = Datum::of_float(*value);
  if (auto value =
          type.kind == TypeKind::Decimal ? parse_decimal(text, type.scale) : std::nullopt) {
    datum = Datum::of_decimal(*value);
  }
  return datum ? std::optional(literal(Value(type, *datum), span)) : std::nullopt;
}

void report_unknown(Context& context, const std::string& name, Span span) {
  std::vector<std::string> names;
  for (const auto& [declared, param] : context.program.params) names.push_back(declared);
  if (std::ranges::count(names, name) > 0) return;
  const std::string hint = syntax::suggest(name, names);
  context.error(Kind::Param, span, fmt::format("the query has no param `{}`", name),
                hint.empty() ? fmt::format("declare it: `param {}: TYPE = DEFAULT`", name) : hint);
}

Param evaluate(Context& context, const syntax::Declaration& declaration) {
  const syntax::Test* test = context.program.test;
  const syntax::Name& name = declaration.name;
  Param param{&declaration};
  const auto type = context.resolve(*declaration.type);
  if (!type) return param;
  auto constant = [&](const syntax::Expr& expr) {
    Scope constants(context);
    const std::string what = fmt::format("the param `{}`", name.text);
    return require_constant(context, coerce(context, check_period(expr, constants), *type, what),
                            what);
  };

  param.missing = !declaration.value;
  if (declaration.value) param.value = constant(*declaration.value);
  for (const auto& [given, value] : context.program.given_params) {
    if (given != name.text) continue;
    if (!is_valid_utf8(value)) {
      param = {&declaration};
      context.error(Kind::Param, name.span,
                    fmt::format("the value of the param `{}` is not UTF-8", given),
                    "convert it, as with `iconv -f latin1 -t utf8`");
      continue;
    }
    const std::optional<Typed> read = from_text(context, value, *type, name.span);
    param = {&declaration, read.value_or(Typed{})};
    if (read) continue;
    context.error(
        Kind::Param, name.span,
        fmt::format("the param `{}` is {}, but was given `{}`", given, a_type(*type), value),
        *type == kDuration  ? "write a whole number and a unit, as in 90s or 5m"
        : type->has_parts() ? "write it as JSON"
        : *type == kBytes   ? "write it in Base64"
                            : "");
  }
  for (size_t i = 0; test != nullptr && i < test->steps.size(); ++i) {
    const syntax::Step& step = test->steps[i];
    if (step.word.text == "param" && step.name.text == name.text)
      param = {&declaration, constant(*step.value)};
  }
  return param;
}

}  // namespace

std::string param_text(const Typed& value, const Zone& zone) {
  if (value.months != 0) return plan::print_period({0, value.months}, zone.precision());
  return value.known() ? plan::print(*value.expr, plan::Plan{zone}) : "?";
}

void evaluate_params(Context& context, Query& query, Program& program) {
  const syntax::Test* test = program.test;
  for (const syntax::Part* part : program.parts) {
    if (!part->declaration || part->declaration->kind != syntax::DeclarationKind::Param) continue;
    const syntax::Name& name = part->declaration->name;
    const Param param = evaluate(context, *part->declaration);
    if (!program.params.emplace(name.text, param).second) {
      context.error(Kind::Duplicate, name.span,
                    fmt::format("the param `{}` is declared twice", name.text));
    } else if (param.value.months != 0) {
      query.params.push_back(
          {name.text, Value(kString, Datum::of_text(param_text(param.value, query.zone)))});
    } else {
      query.params.push_back(
          {name.text, param.value.known() ? param.value.expr->literal : Value()});
    }
  }
  for (const auto& [name, value] : context.program.given_params) report_unknown(context, name, {});
  for (size_t i = 0; test != nullptr && i < test->steps.size(); ++i) {
    const syntax::Step& step = test->steps[i];
    if (step.word.text == "param") report_unknown(context, step.name.text, step.name.span);
  }
}

}  // namespace flowjit::check
