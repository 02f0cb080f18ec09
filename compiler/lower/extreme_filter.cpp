#include "compiler/lower/extreme_filter.h"

#include <algorithm>

#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

// The `min` or `max` of all values of `column` that `result` is, if it is one.
std::optional<size_t> extreme_named(const plan::Window& window, const plan::Expr& result,
                                    const plan::Expr& column) {
  if (result.kind != plan::ExprKind::Column || column.kind != plan::ExprKind::Column) return {};
  const auto defined = std::ranges::find(window.results, result.index, &plan::Definition::column);
  if (defined == window.results.end() || defined->value->kind != plan::ExprKind::Aggregate) {
    return {};
  }
  const plan::Aggregate& aggregate = window.aggregates[defined->value->index];
  const bool is_extreme =
      aggregate.kind == plan::AggregateKind::Min || aggregate.kind == plan::AggregateKind::Max;
  if (!is_extreme || aggregate.filter || !plan::equal(*aggregate.arguments[0], column)) return {};
  return defined->value->index;
}

std::optional<size_t> extreme_required(const plan::Window& window, const plan::Expr& condition) {
  const std::vector<plan::ExprPtr>& parts = condition.arguments;
  if (condition.kind == plan::ExprKind::And) {
    for (const plan::ExprPtr& part : parts) {
      if (const auto found = extreme_required(window, *part)) return found;
    }
  }
  if (condition.kind != plan::ExprKind::Call || condition.call->function != Function::Equal) {
    return {};
  }
  const auto found = extreme_named(window, *parts[0], *parts[1]);
  return found ? found : extreme_named(window, *parts[1], *parts[0]);
}

}  // namespace

std::optional<size_t> filtered_extreme(const plan::Window& window, const plan::Filter& filter) {
  if (plan::can_fail(*filter.condition)) return {};
  return extreme_required(window, *filter.condition);
}

}  // namespace flowjit::lower
