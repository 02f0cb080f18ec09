#include "compiler/codegen/values/expression.h"
#include "compiler/lower/set_test.h"

#include <vector>

namespace flowjit::codegen {
namespace {

using plan::Expr;
using plan::ExprKind;

ir::Value origin_of(const Scope& scope) {
  ir::Function& code = scope.site.code();
  if (scope.row == nullptr) return code.word(Origin().bits);
  return scope.stops_run ? code.word(primitives::kPastRejecting) - scope.row->origin()
                         : scope.row->origin();
}

bool is_peeking(const Scope& scope) {
  return scope.row != nullptr && scope.row->pass == Pass::Peek;
}

ir::Label on_failure(const Scope& scope) {
  return scope.row != nullptr && !scope.stops_run ? scope.row->rejected : scope.site.code().exit();
}

Scalar call_native(ir::Function& code, const HostFunction& host,
                   std::span<const Scalar> arguments) {
  std::vector<ir::Value> values;
  values.reserve(arguments.size());
  for (const Scalar& each : arguments)
    values.push_back(each.type == kBool ? each.value.to(ir::Kind::Word) : each.value);
  if (host.result != kBool)
    return present(host.result, code.call(host.native, kind_of(host.result), values));
  return present(kBool, differ(code.call(host.native, ir::Kind::Byte, values), 0));
}

Scalar call_kernel(const Scope& scope, const Expr& expr, std::span<const Scalar> arguments) {
  const Site& site = scope.site;
  if (const auto& host = expr.call->host; host && host->native != nullptr)
    return call_native(site.code(), *host, arguments);
  const auto size = static_cast<int64_t>(sizeof(Datum));
  const ir::Value result = site.code().memory((arguments.size() + 1) * size);
  const ir::Value first = result.at(size);
  for (size_t index = 0; index < arguments.size(); ++index) {
    store_datum(first.at(static_cast<int64_t>(index) * size), arguments[index]);
  }
  const ir::Value call = site.address(expr.call.get());
  const ir::Value succeeded = is_peeking(scope)
                                  ? site.call(primitives::try_evaluate, call, first, result)
                                  : site.call(primitives::evaluate, call, site.address(&expr.span),
                                              first, result, origin_of(scope));
  site.code().jump_if(!succeeded, on_failure(scope), ir::Odds::Rare);
  return load_datum(result, expr.type);
}

Scalar evaluate_call(const Scope& scope, const Expr& expr) {
  ir::Function& code = scope.site.code();
  const Call& call = *expr.call;
  std::vector<Scalar> arguments;
  ir::Value any_null = code.bit(false);
  for (const plan::ExprPtr& argument : expr.arguments) {
    arguments.push_back(evaluate(scope, *argument));
    if (!call.takes_nulls) any_null = any_null | arguments.back().null;
  }
  const std::optional<InlineCall> quick = inline_call(call, arguments);
  Scalar result = quick ? quick->result : literal(code, Value(expr.type));
  const ir::Value needs_kernel = (quick ? quick->hard : code.bit(true)) & !any_null;
  if (scope.site.unit().loop.wide != nullptr) {
    scope.site.rarely(needs_kernel, {});
  } else if (needs_kernel.constant() != 0) {
    const ScalarVariable settled(result);
    code.when(
        needs_kernel, [&] { settled.set(call_kernel(scope, expr, arguments)); },
        quick ? ir::Odds::Rare : ir::Odds::Even);
    result = settled.get();
  }
  result.null = call.can_give_null || call.takes_nulls ? result.null | any_null : any_null;
  return result;
}

// `and` or `or`, three-valued.
Scalar evaluate_logic(const Scope& scope, const Expr& expr) {
  ir::Function& code = scope.site.code();
  const bool decisive = expr.kind == ExprKind::Or;
  const ScalarVariable result(present(kBool, code.bit(decisive)));
  const ir::Label decided = code.label();
  ir::Value any_null = code.bit(false);
  for (const plan::ExprPtr& argument : expr.arguments) {
    const Scalar operand = evaluate(scope, *argument);
    code.jump_if((decisive ? operand.value : !operand.value) & !operand.null, decided);
    any_null = any_null | operand.null;
  }
  result.set({kBool, any_null, code.bit(!decisive)});
  code.place(decided);
  Scalar settled = result.get();
  if (any_null.constant() == 0) settled.null = any_null;
  return settled;
}

Scalar evaluate_coalesce(const Scope& scope, const Expr& expr) {
  ir::Function& code = scope.site.code();
  const ScalarVariable result(code, expr.type);
  const ir::Label found = code.label();
  for (const plan::ExprPtr& argument : expr.arguments) {
    const Scalar candidate = evaluate(scope, *argument);
    result.set(candidate);
    code.jump_if(!candidate.null, found);
  }
  code.place(found);
  return result.get();
}

Scalar evaluate_if(const Scope& scope, const Expr& expr) {
  const ScalarVariable result(scope.site.code(), expr.type);
  scope.site.code().when(
      evaluate(scope, *expr.arguments[0]).holds(),
      [&] { result.set(evaluate(scope, *expr.arguments[1])); },
      [&] { result.set(evaluate(scope, *expr.arguments[2])); });
  return result.get();
}

}  // namespace

Scalar evaluate(const Scope& scope, const Expr& expr) {
  if (scope.site.unit().loop.wide != nullptr) {
    if (const std::optional<Scalar> wide = evaluate_without_branches(scope, expr)) return *wide;
  }
  switch (expr.kind) {
    case ExprKind::Literal:
      return literal(scope.site.code(), expr.literal.is_null() ? Value(expr.type) : expr.literal);
    case ExprKind::Column:
      return scope.row->columns.at(expr.index);
    case ExprKind::RowTime:
      return present(kTime, scope.row->time);
    case ExprKind::Flushed:
      return present(kBool, scope.row->flushed);
    case ExprKind::Call:
      if (const auto value = scope.in_place ? scope.in_place(expr) : std::nullopt) return *value;
      return evaluate_call(scope, expr);
    case ExprKind::And:
    case ExprKind::Or:
      return lower::is_set_test(expr) ? evaluate_set_test(scope, expr)
                                      : evaluate_logic(scope, expr);
    case ExprKind::Coalesce:
      return evaluate_coalesce(scope, expr);
    case ExprKind::If:
      return evaluate_if(scope, expr);
    case ExprKind::IsNull:
      return present(kBool, evaluate(scope, *expr.arguments[0]).null);
    default:
      return scope.leaf(expr);
  }
}

void define(const Scope& scope, std::span<const plan::Definition> definitions, Row& row) {
  for (const auto& [column, value] : definitions) row.columns[column] = evaluate(scope, *value);
}

void reject_if(const Scope& scope, ir::Value condition, const Span& span, const char* cause) {
  const Site& site = scope.site;
  site.rarely(condition, [&] {
    if (!is_peeking(scope)) {
      site.call(primitives::reject, site.address(&span), site.address(cause), origin_of(scope));
    }
    site.code().jump(on_failure(scope));
  });
}

}  // namespace flowjit::codegen
