#include "compiler/optimize/rewrite.h"

#include <algorithm>

#include "compiler/plan/traverse.h"

namespace flowjit::optimize {

using namespace plan;

std::optional<size_t> private_input(const Plan& plan, size_t position) {
  const std::vector<Edge>& inputs = plan.stages[position].inputs;
  if (inputs.size() != 1 || inputs[0].port != Port::Main) return std::nullopt;
  if (readers_of(plan, inputs[0].stage).size() != 1) return std::nullopt;
  return index_of(plan, inputs[0].stage);
}

void insert_stage(Plan& plan, size_t position, size_t input, Operation operation, Span span) {
  const StageId id = std::ranges::max_element(plan.stages, {}, &Stage::id)->id + 1;
  const Edge from = std::exchange(plan.stages[position].inputs[input], Edge{id});
  plan.stages.insert(plan.stages.begin() + static_cast<ptrdiff_t>(position),
                     Stage{id, span, {from}, std::move(operation)});
}

bool remove_stage(Plan& plan, size_t position) {
  const StageId id = plan.stages[position].id;
  const Edge from = plan.stages[position].inputs[0];
  if (readers_of(plan, from.stage).back() != position) return false;
  plan.stages.erase(plan.stages.begin() + static_cast<ptrdiff_t>(position));
  for (Stage& stage : plan.stages) std::ranges::replace(stage.inputs, Edge{id}, from);
  return true;
}

}  // namespace flowjit::optimize
