#include <algorithm>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

namespace flowjit::optimize {
namespace {

using namespace plan;

bool is_literal(const ExprPtr& expr) { return expr->kind == ExprKind::Literal; }
bool is_null(const ExprPtr& expr) { return is_literal(expr) && expr->literal.is_null(); }
bool is_known(const ExprPtr& expr) { return is_literal(expr) && !expr->literal.is_null(); }
bool is_bool(const ExprPtr& expr, bool value) {
  return is_known(expr) && (expr->literal.datum().integer != 0) == value;
}

// Whether leaving it unevaluated changes nothing. An aggregate's total may overflow.
bool is_harmless(const ExprPtr& expr) {
  return !can_fail(*expr) && !contains(*expr, ExprKind::Aggregate);
}

ExprPtr constant_for(const Expr& expr, Datum value) {
  return literal_expr(Value(expr.type, value), expr.span);
}

ExprPtr evaluate(const ExprPtr& expr) {
  std::vector<Datum> arguments;
  arguments.reserve(expr->arguments.size());
  for (const ExprPtr& argument : expr->arguments) arguments.push_back(argument->literal.datum());
  Scratch scratch;
  Datum result;
  // One that fails stays: it is an error only for the rows that reach it.
  if (!expr->call->kernel(*expr->call, scratch, arguments.data(), result)) return expr;
  return constant_for(*expr, result);
}

// New constants may let the call compile its pattern once, or show that it cannot fail.
ExprPtr bind_again(const ExprPtr& expr) {
  std::vector<std::optional<Value>> constants;
  constants.reserve(expr->arguments.size());
  for (const ExprPtr& argument : expr->arguments) {
    constants.push_back(is_literal(argument) ? std::optional(argument->literal) : std::nullopt);
  }
  auto call = std::make_shared<Call>(*expr->call);
  if (flowjit::bind(*call, constants)) return expr;
  auto bound = std::make_shared<Expr>(*expr);
  bound->call = std::move(call);
  return bound;
}

ExprPtr fold_call(const ExprPtr& expr, bool has_new_arguments) {
  const std::vector<ExprPtr>& arguments = expr->arguments;
  if (expr->call->host) return expr;
  if (!expr->call->takes_nulls && std::ranges::any_of(arguments, is_null)) {
    return std::ranges::all_of(arguments, is_harmless) ? constant_for(*expr, {}) : expr;
  }
  if (std::ranges::all_of(arguments, is_literal)) return evaluate(expr);
  return has_new_arguments ? bind_again(expr) : expr;
}

// For And, Or and Coalesce, which skip `neutral` arguments and stop at a `decisive` one.
template <typename Neutral, typename Decisive>
ExprPtr fold_chain(const ExprPtr& expr, Neutral neutral, Decisive decisive) {
  std::vector<ExprPtr> kept;
  for (const ExprPtr& argument : expr->arguments) {
    if (!neutral(argument)) kept.push_back(argument);
    if (decisive(argument)) break;
  }
  if (kept.empty()) return expr->arguments.back();
  const bool is_decided = expr->kind != ExprKind::Coalesce && decisive(kept.back()) &&
                          std::ranges::all_of(kept, is_harmless);
  if (kept.size() == 1 || is_decided) return kept.back();
  if (kept == expr->arguments) return expr;
  auto shorter = std::make_shared<Expr>(*expr);
  shorter->arguments = std::move(kept);
  return shorter;
}

ExprPtr fold(const ExprPtr& original) {
  ExprPtr expr = map_arguments(original, fold);
  const auto is_true = [](const ExprPtr& each) { return is_bool(each, true); };
  const auto is_false = [](const ExprPtr& each) { return is_bool(each, false); };
  switch (expr->kind) {
    case ExprKind::Call:
      return fold_call(expr, expr != original);
    case ExprKind::And:
      return fold_chain(expr, is_true, is_false);
    case ExprKind::Or:
      return fold_chain(expr, is_false, is_true);
    case ExprKind::Coalesce:
      return fold_chain(expr, is_null, is_known);
    case ExprKind::If:
      if (!is_literal(expr->arguments[0])) return expr;
      return expr->arguments[is_true(expr->arguments[0]) ? 1 : 2];
    case ExprKind::IsNull:
      if (!is_literal(expr->arguments[0])) return expr;
      return constant_for(*expr, Datum::of_bool(is_null(expr->arguments[0])));
    default:
      return expr;
  }
}

class Folder {
 public:
  bool changed() const { return changed_; }

  void fold_stage(Stage& stage) {
    change_exprs(stage.operation, [&](ExprPtr& expr) { fold_expr(expr); });
    with_aggregates(stage, [&](auto& operation) {
      for (Aggregate& aggregate : operation.aggregates) fold_aggregate(aggregate);
    });
    if (auto* window = std::get_if<Window>(&stage.operation)) {
      for (Trigger& trigger : window->triggers) fold_trigger(trigger);
    }
  }

 private:
  void fold_expr(ExprPtr& expr) {
    ExprPtr folded = fold(expr);
    changed_ = changed_ || folded != expr;
    expr = std::move(folded);
  }

  void fold_block(Block& block) {
    Block folded;
    for (Statement& statement : block) {
      if (statement.value) fold_expr(statement.value);
      fold_block(statement.then);
      fold_block(statement.otherwise);
      if (statement.kind == StatementKind::If && is_literal(statement.value)) {
        Block& taken = is_bool(statement.value, true) ? statement.then : statement.otherwise;
        std::ranges::move(taken, std::back_inserter(folded));
        changed_ = true;
      } else {
        folded.push_back(std::move(statement));
      }
      if (!folded.empty() && folded.back().kind == StatementKind::Return) break;
    }
    block = std::move(folded);
  }

  void fold_trigger(Trigger& trigger) {
    for (Handler* handler : {&trigger.on_element, &trigger.on_event_time,
                             &trigger.on_processing_time, &trigger.on_merge, &trigger.on_clear}) {
      fold_block(handler->body);
    }
  }

  void fold_aggregate(Aggregate& aggregate) {
    if (aggregate.filter && is_bool(aggregate.filter, true)) {
      aggregate.filter = nullptr;
      changed_ = true;
    }
    if (!aggregate.user) return;
    auto user = std::make_shared<UserAggregate>(*aggregate.user);
    fold_block(user->on_element.body);
    fold_block(user->on_merge.body);
    fold_expr(user->result);
    aggregate.user = std::move(user);
  }

  bool changed_ = false;
};

}  // namespace

bool fold_constants(Plan& plan) {
  Folder folder;
  bool removed = false;
  for (size_t position = plan.stages.size(); position-- > 0;) {
    folder.fold_stage(plan.stages[position]);
    const auto* filter = std::get_if<Filter>(&plan.stages[position].operation);
    if (filter && is_bool(filter->condition, true)) removed |= remove_stage(plan, position);
  }
  return folder.changed() || removed;
}

}  // namespace flowjit::optimize
