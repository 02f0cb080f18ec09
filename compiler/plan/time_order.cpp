#include "compiler/plan/time_order.h"

#include <set>

namespace flowjit::plan {
namespace {

template <typename... Operations>
bool is_one_of(const Stage& stage) {
  return (std::holds_alternative<Operations>(stage.operation) || ...);
}

bool is_join(const Stage& stage, JoinKind kind) {
  const auto* join = std::get_if<Join>(&stage.operation);
  return join != nullptr && join->kind == kind;
}

// It gives the rows of its first input at once, or never.
bool passes_rows_on(const Stage& stage) {
  return is_one_of<Filter, Compute, Rolling, Distinct, Limit>(stage) ||
         is_join(stage, JoinKind::Table);
}

bool sorts_by_time(const Stage& stage) {
  return is_one_of<Reorder>(stage) || is_join(stage, JoinKind::Asof);
}

// The nearest stage up the first inputs that is not to be skipped. Null if a late port comes first.
template <typename Test>
const Stage* first_above(const Plan& plan, Edge edge, Test skips) {
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    if (stage->id != edge.stage) continue;
    if (edge.port != Port::Main) break;
    if (!skips(*stage)) return &*stage;
    edge = stage->inputs[0];
  }
  return nullptr;
}

}  // namespace

const Stage* time_stage_of(const Plan& plan, Edge edge) {
  const Stage* stage = first_above(
      plan, edge, [](const Stage& each) { return passes_rows_on(each) || sorts_by_time(each); });
  return stage != nullptr && is_one_of<Time>(*stage) ? stage : nullptr;
}

bool is_in_time_order(const Plan& plan, Edge edge) {
  const Stage* stage = first_above(plan, edge, passes_rows_on);
  return stage != nullptr && sorts_by_time(*stage);
}

bool is_disordered_by_lag(const Plan& plan, Edge edge) {
  std::set<StageId> feeding{edge.stage};
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    if (!feeding.contains(stage->id)) continue;
    if (const auto* time = std::get_if<Time>(&stage->operation)) {
      if (time->lag > 0) return true;
    } else if (!sorts_by_time(*stage) && !is_one_of<Window, Sort, Top>(*stage)) {
      for (const Edge input : stage->inputs) feeding.insert(input.stage);
    }
  }
  return false;
}

std::optional<PromptSource> prompt_source_of(const Plan& plan, Edge edge) {
  bool reorders = false;
  const Stage* stage = first_above(plan, edge, [&](const Stage& each) {
    reorders |= is_one_of<Reorder>(each);
    return passes_rows_on(each) || is_one_of<Reorder>(each);
  });
  const auto* time = stage != nullptr ? std::get_if<Time>(&stage->operation) : nullptr;
  if (time == nullptr || (reorders && time->lag > 0)) return std::nullopt;
  return PromptSource{stage->id, reorders};
}

bool answers_early(const Plan& plan, const Stage& stage) {
  return is_join(stage, JoinKind::Asof) && prompt_source_of(plan, stage.inputs[1]);
}

}  // namespace flowjit::plan
