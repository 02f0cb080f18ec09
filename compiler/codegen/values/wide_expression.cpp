// Expressions for several rows at once. All their arguments are worked out, each for the lanes that
// would have come to it.

#include <utility>

#include "compiler/codegen/values/expression.h"
#include "compiler/lower/plan_wide_loop.h"

namespace flowjit::codegen {
namespace {

using plan::ExprKind;

Scalar wide_logic(const Scope& scope, const plan::Expr& expr) {
  ir::Function& code = scope.site.code();
  const bool decisive = expr.kind == ExprKind::Or;
  ir::Value is_decided = code.bit(false);
  ir::Value any_null = code.bit(false);
  for (const plan::ExprPtr& argument : expr.arguments) {
    const Scalar operand = evaluate_in(scope, !is_decided, *argument);
    is_decided = is_decided | ((decisive ? operand.value : !operand.value) & !operand.null);
    any_null = any_null | operand.null;
  }
  return {kBool, any_null & !is_decided, decisive ? is_decided : !is_decided};
}

Scalar wide_coalesce(const Scope& scope, const plan::Expr& expr) {
  Scalar result = evaluate(scope, *expr.arguments[0]);
  for (const plan::ExprPtr& argument : std::span(expr.arguments).subspan(1)) {
    result = choose(result.null, evaluate_in(scope, result.null, *argument), result);
  }
  return result;
}

Scalar wide_if(const Scope& scope, const plan::Expr& expr) {
  const ir::Value holds = evaluate(scope, *expr.arguments[0]).holds();
  const Scalar if_true = evaluate_in(scope, holds, *expr.arguments[1]);
  return choose(holds, if_true, evaluate_in(scope, !holds, *expr.arguments[2]));
}

// A test of the input's texts, which cannot fail.
Scalar test_each_lane(const Scope& scope, const plan::Expr& expr) {
  ir::Function& code = scope.site.code();
  LoopState& loop = scope.site.unit().loop;
  WideRows* const wide = std::exchange(loop.wide, nullptr);
  const ir::Variable values = code.variable(code.word(0));
  const ir::Variable nulls = code.variable(code.word(0));
  bool may_be_null = false;
  code.count(code.word(0), code.word(ir::kLanes), [&](ir::Value lane) {
    const Row row = wide->input_row(lane);
    const Scalar result = evaluate({scope.site, &row}, expr);
    may_be_null = result.null.constant() != 0;
    values.set(values.get() | result.value.to(ir::Kind::Word) << lane);
    nulls.set(nulls.get() | result.null.to(ir::Kind::Word) << lane);
  });
  loop.wide = wide;
  return {kBool, may_be_null ? nulls.get().bits_as_lanes() : code.bit(false),
          values.get().bits_as_lanes()};
}

// Of floats, by a kernel that cannot fail.
Scalar call_for_each_lane(const Scope& scope, const plan::Expr& expr) {
  ir::Function& code = scope.site.code();
  constexpr int64_t kBytes = ir::kLanes * sizeof(double);
  const ir::Value lanes = code.memory(expr.arguments.size() * kBytes);
  ir::Value any_null = code.bit(false);
  for (int64_t index = 0; index < std::ssize(expr.arguments); ++index) {
    const Scalar argument = evaluate(scope, *expr.arguments[index]);
    lanes.at(index * kBytes).store(argument.value.widened());
    any_null = any_null | argument.null;
  }
  const ir::Value nulls =
      scope.site.call(primitives::evaluate_lanes, scope.site.address(expr.call.get()), lanes);
  return {kFloat, any_null | nulls.bits_as_lanes(), lanes.load_wide(ir::Kind::Float)};
}

}  // namespace

Scalar evaluate_in(const Scope& scope, ir::Value lanes, const plan::Expr& expr) {
  ir::Value& active = scope.site.unit().loop.wide->active;
  const ir::Value before = std::exchange(active, active & lanes);
  const Scalar result = evaluate(scope, expr);
  active = before;
  return result;
}

std::optional<Scalar> evaluate_without_branches(const Scope& scope, const plan::Expr& expr) {
  switch (expr.kind) {
    case ExprKind::And:
    case ExprKind::Or:
      return wide_logic(scope, expr);
    case ExprKind::Coalesce:
      return wide_coalesce(scope, expr);
    case ExprKind::If:
      return wide_if(scope, expr);
    case ExprKind::Call:
      if (expr.arguments[0]->type == kString) return test_each_lane(scope, expr);
      if (lower::needs_kernel_in_lanes(expr)) return call_for_each_lane(scope, expr);
      return {};
    default:
      return {};
  }
}

}  // namespace flowjit::codegen
