#include <algorithm>

#include "compiler/check/planner.h"
#include "compiler/plan/properties.h"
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

  for (Input& input : plan.inputs) {
    for (InputColumn& column : input.columns) column.used = read[column.column];
  }
  const std::vector<StageProperties> all = properties_of(plan);
  for (size_t position = all.size(); position-- > 0;) {
    if (!std::holds_alternative<Time>(plan.stages[position].operation)) continue;
    const StageProperties& rows = all[all[position].upstream[0]];
    if (!rows.is_input_row) continue;
    const Source& source = std::get<Source>(plan.stages[rows.time_sources[0]].operation);
    plan.inputs[source.input].time_stage = plan.stages[position].id;
  }
}

}  // namespace flowjit::check
