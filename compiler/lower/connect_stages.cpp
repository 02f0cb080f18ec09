#include <variant>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

void add(ColumnSet& set, const std::vector<plan::ColumnId>& columns) {
  set.insert(columns.begin(), columns.end());
}

ColumnSet renamed_from(const ColumnSet& after, const std::vector<plan::Renaming>& renamings) {
  ColumnSet before;
  for (const auto [from, to] : renamings) {
    if (after.contains(to)) before.insert(from);
  }
  return before;
}

ColumnSet needed_from(const PhysicalStage& stage, size_t side, const plan::Plan& plan) {
  const plan::Operation& operation = stage.logical->operation;
  ColumnSet needed(stage.port().live.begin(), stage.port().live.end());
  if (const auto* join = std::get_if<plan::Join>(&operation)) {
    needed = side_columns(joined_columns(stage, *join), *join, side);
    add(needed, side == 0 ? join->left_keys : join->right_keys);
  } else if (const auto* both = std::get_if<plan::Union>(&operation)) {
    needed = renamed_from(needed, side == 0 ? both->left : both->right);
  } else {
    add(needed, plan::columns_read(operation));
    for (const plan::ColumnId id : plan::columns_defined(operation, plan)) needed.erase(id);
  }
  add(needed, stage.port(side == 0 ? plan::Port::Late : plan::Port::LateRight).live);
  return needed;
}

}  // namespace

ColumnSet joined_columns(const PhysicalStage& stage, const plan::Join& join) {
  ColumnSet columns(stage.port().live.begin(), stage.port().live.end());
  plan::for_each_expr(join, [&](const plan::ExprPtr& expr) { add(columns, columns_read(*expr)); });
  return columns;
}

ColumnSet side_columns(const ColumnSet& joined, const plan::Join& join, size_t side) {
  if (side == 1) return renamed_from(joined, join.right_columns);
  ColumnSet left = joined;
  for (const plan::Renaming& renaming : join.right_columns) left.erase(renaming.to);
  return left;
}

void connect_stages(PhysicalPlan& plan) {
  const plan::Plan& logical = *plan.logical;
  for (size_t index = plan.stages.size(); index-- > 0;) {
    const std::vector<plan::Edge>& inputs = logical.stages[index].inputs;
    for (size_t side = inputs.size(); side-- > 0;) {
      const size_t upstream = plan::index_of(logical, inputs[side].stage);
      Port& port = plan.stages[upstream].ports[static_cast<size_t>(inputs[side].port)];
      port.readers.insert(port.readers.begin(), {index, side});
      plan.machine.stages[upstream].readers.push_back(index);
      ColumnSet live = needed_from(plan.stages[index], side, logical);
      add(live, port.live);
      port.live.assign(live.begin(), live.end());
    }
  }
}

}  // namespace flowjit::lower
