#include <algorithm>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

namespace flowjit::optimize {
namespace {

using namespace plan;

// Without the later Reorder rows go on sooner, which would change which failure comes first.
bool keeps_order_and_cannot_fail(const Stage& stage) {
  const auto* rolling = std::get_if<Rolling>(&stage.operation);
  if (rolling ? rolling->looks_ahead : !is<Filter>(stage) && !is<Compute>(stage)) return false;
  bool fails = rolling && std::ranges::any_of(rolling->aggregates,
                                              [](const Aggregate& each) { return can_fail(each); });
  for_each_expr(stage.operation, [&](const ExprPtr& expr) { fails = fails || can_fail(*expr); });
  return !fails;
}

// Then its rows come in order, and it finds none late.
bool follows_reorder(const Plan& plan, size_t position, const Reorder& later) {
  for (auto above = private_input(plan, position); above; above = private_input(plan, *above)) {
    if (const auto* earlier = std::get_if<Reorder>(&plan.stages[*above].operation))
      return later.passes_late_rows || !earlier->passes_late_rows;
    if (!keeps_order_and_cannot_fail(plan.stages[*above])) break;
  }
  return false;
}

}  // namespace

bool drop_reorders(Plan& plan) {
  bool changed = false;
  for (size_t position = plan.stages.size(); position-- > 0;) {
    const auto* reorder = std::get_if<Reorder>(&plan.stages[position].operation);
    if (reorder && reorder->late != LatePolicy::Divert &&
        follows_reorder(plan, position, *reorder)) {
      changed |= remove_stage(plan, position);
    }
  }
  return changed;
}

}  // namespace flowjit::optimize
