#include "compiler/plan/live_columns.h"

#include "compiler/plan/traverse.h"

namespace flowjit::plan {
namespace {

void add_all(std::set<ColumnId>& set, const auto& columns) {
  set.insert(columns.begin(), columns.end());
}

std::set<ColumnId> renamed_from(const std::set<ColumnId>& after,
                                const std::vector<Renaming>& renamings) {
  std::set<ColumnId> before;
  for (const auto [from, to] : renamings) {
    if (after.contains(to)) before.insert(from);
  }
  return before;
}

// What one side must bring for the stage's main port to have the `live` columns.
std::set<ColumnId> needed_from(const Operation& operation, size_t side, std::set<ColumnId> live,
                               const Plan& plan) {
  if (const auto* both = std::get_if<Union>(&operation)) {
    return renamed_from(live, side == 0 ? both->left : both->right);
  }
  const auto* join = std::get_if<Join>(&operation);
  if (join == nullptr) {
    add_all(live, columns_read(operation));
  } else {
    for_each_expr(operation, [&](const ExprPtr& expr) { add_all(live, columns_read(*expr)); });
    if (side == 1) live = renamed_from(live, join->right_columns);
    add_all(live, side == 0 ? join->left_keys : join->right_keys);
  }
  for (const ColumnId id : columns_defined(operation, plan)) live.erase(id);
  return live;
}

}  // namespace

std::vector<LiveColumns> live_columns(const Plan& plan) {
  const std::vector<size_t> positions = positions_by_id(plan);
  std::vector<LiveColumns> all(plan.stages.size());
  for (size_t position = all.size(); position-- > 0;) {
    const Stage& stage = plan.stages[position];
    const auto& [main, late, late_right] = all[position];
    for (size_t side = 0; side < stage.inputs.size(); ++side) {
      const Edge edge = stage.inputs[side];
      std::set<ColumnId>& live = all[positions[edge.stage]].at(static_cast<size_t>(edge.port));
      live.merge(needed_from(stage.operation, side, main, plan));
      add_all(live, side == 0 ? late : late_right);
    }
  }
  return all;
}

}  // namespace flowjit::plan
