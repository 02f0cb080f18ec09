#include <algorithm>

#include "compiler/check/planner.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using namespace plan;

// Keeps a join or a union from reading columns that nothing after it does.
void drop_unread_renamings(Operation& operation, const std::vector<bool>& read) {
  auto unread = [&](Renaming renaming) { return !read[renaming.to]; };
  if (auto* join = std::get_if<Join>(&operation)) std::erase_if(join->right_columns, unread);
  if (auto* both = std::get_if<Union>(&operation)) {
    std::erase_if(both->left, unread);
    std::erase_if(both->right, unread);
  }
}

std::optional<StageId> time_stage(const Plan& plan, size_t input) {
  std::vector<Edge> reached;
  for (const Stage& stage : plan.stages) {
    const auto* source = std::get_if<Source>(&stage.operation);
    if (source ? source->input != input : std::ranges::count(reached, stage.inputs[0]) == 0)
      continue;
    if (std::holds_alternative<Time>(stage.operation)) return stage.id;
    if (source || std::holds_alternative<Filter>(stage.operation) ||
        std::holds_alternative<Compute>(stage.operation)) {
      reached.push_back({stage.id});
    }
  }
  return std::nullopt;
}

}  // namespace

void prune(Plan& plan) {
  // Until now a stage's id is its index.
  std::vector<bool> needed(plan.stages.size());
  std::vector<bool> read(plan.columns.size());
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    if (stage->inputs.empty() || std::holds_alternative<Sink>(stage->operation))
      needed[stage->id] = true;
    if (!needed[stage->id]) continue;
    for (Edge input : stage->inputs) needed[input.stage] = true;
    for_each_expr(stage->operation, [&](const ExprPtr& expr) {
      for (ColumnId column : columns_read(*expr)) read[column] = true;
    });
    drop_unread_renamings(stage->operation, read);
    for (ColumnId column : columns_read(stage->operation)) read[column] = true;
  }
  std::erase_if(plan.stages, [&](const Stage& stage) { return !needed[stage.id]; });

  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    for (InputColumn& column : plan.inputs[i].columns) column.used = read[column.column];
    plan.inputs[i].time_stage = time_stage(plan, i);
  }
}

}  // namespace flowjit::check
