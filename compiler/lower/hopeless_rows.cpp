#include "compiler/lower/hopeless_rows.h"

#include <algorithm>
#include <cmath>

#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::Expr;
using plan::ExprKind;

bool is_finite_literal(const Expr& expr) {
  return expr.kind == ExprKind::Literal && !expr.literal.is_null() &&
         (expr.type != kFloat || std::isfinite(expr.literal.datum().real));
}

bool is_positive_literal(const Expr& expr) {
  return expr.type == kFloat && is_finite_literal(expr) && expr.literal.datum().real > 0;
}

// The column with which the expression never falls, if it reads just one.
const Expr* rises_with(const Expr& expr) {
  if (expr.kind == ExprKind::Column) return &expr;
  if (expr.kind != ExprKind::Call) return nullptr;
  const Function function = expr.call->function;
  const Expr& left = *expr.arguments.front();
  const Expr& right = *expr.arguments.back();
  if (function == Function::Convert)
    return expr.type == kFloat && !left.type.is_blob() ? rises_with(left) : nullptr;
  const bool adds = function == Function::Add || function == Function::Subtract;
  if (!adds && function != Function::Multiply && function != Function::Divide) return nullptr;
  const auto is_constant = adds ? is_finite_literal : is_positive_literal;
  if (is_constant(right)) return rises_with(left);
  const bool commutes = function == Function::Add || function == Function::Multiply;
  return commutes && is_constant(left) ? rises_with(right) : nullptr;
}

class BarFinder {
 public:
  BarFinder(const plan::Plan& plan, const plan::Window& window) : plan_(plan), window_(window) {}

  void search(const plan::ExprPtr& condition) {
    if (condition->kind == ExprKind::And) {
      for (const plan::ExprPtr& part : condition->arguments) search(part);
    }
    if (condition->kind != ExprKind::Call || condition->arguments.size() != 2) return;
    using enum Function;
    const Function test = condition->call->function;
    const bool is_above = test == Greater || test == GreaterEqual;
    if (test != Equal && !is_above && test != Less && test != LessEqual) return;
    try_side(condition, 0, is_above);
    try_side(condition, 1, !is_above);
  }

  std::vector<RisingBar> bars;

 private:
  const plan::Definition* result_of(const Expr& column) const {
    const auto found = std::ranges::find(window_.results, column.index, &plan::Definition::column);
    return column.kind == ExprKind::Column && found != window_.results.end() ? &*found : nullptr;
  }

  // `side` is the row's, which the condition wants above the other or below it.
  void try_side(const plan::ExprPtr& condition, size_t side, bool is_above) {
    const Expr& own = *condition->arguments[side];
    const Expr& bar = *condition->arguments[1 - side];
    const Expr* const column = rises_with(bar);
    const plan::Definition* const result = column != nullptr ? result_of(*column) : nullptr;
    const auto is_of_the_firing = [&](const Expr& node) {
      return result_of(node) != nullptr || node.kind == ExprKind::RowTime ||
             node.kind == ExprKind::Flushed;
    };
    if (result == nullptr || result->value->kind != ExprKind::Aggregate ||
        plan::any_node(own, is_of_the_firing) || plan::calls_host(own)) {
      return;
    }
    const plan::Aggregate& aggregate = window_.aggregates[result->value->index];
    const bool is_max = aggregate.kind == plan::AggregateKind::Max;
    if (!is_max && aggregate.kind != plan::AggregateKind::Min) return;
    const Function test = condition->call->function;
    const bool is_its_operand =
        column == &bar && !aggregate.filter && plan::equal(*aggregate.arguments[0], own);
    // A NaN makes a least float jump above all others.
    const bool gets_harder = test == Function::Equal ? is_its_operand
                             : is_max                ? is_above
                                                     : !is_above && aggregate.type != kFloat;
    if (!gets_harder) return;
    const std::string& call = aggregate.labels[0].call;
    bars.push_back({condition, result->column, result->value->index, is_its_operand,
                    is_its_operand && test != Function::Greater && test != Function::Less
                        ? "that are not at `" + call + "`"
                        : "that fail `" + plan::print(*condition, plan_) + "` for `" + call + "`"});
  }

  const plan::Plan& plan_;
  const plan::Window& window_;
};

}  // namespace

std::vector<RisingBar> rising_bars(const plan::Plan& plan, const plan::Window& window,
                                   const plan::Filter& filter) {
  BarFinder finder(plan, window);
  if (!plan::can_fail(*filter.condition)) finder.search(filter.condition);
  return std::move(finder.bars);
}

}  // namespace flowjit::lower
