#include "compiler/plan/properties.h"

#include <algorithm>
#include <set>

#include "compiler/plan/traverse.h"

namespace flowjit::plan {
namespace {

std::optional<int64_t> holdback_of(const Operation& operation) {
  if (const auto* window = std::get_if<Window>(&operation)) return window->lateness;
  if (const auto* top = std::get_if<Top>(&operation); top != nullptr && !top->window) return {};
  if (std::holds_alternative<Sort>(operation)) return {};
  if (const auto* join = std::get_if<Join>(&operation); join != nullptr && join->keep_unmatched) {
    if (join->kind == JoinKind::Unbounded) return {};
    if (join->kind == JoinKind::Within) return std::max<int64_t>(join->high, 0);
  }
  return 0;
}

}  // namespace

std::vector<StageProperties> properties_of(const Plan& plan) {
  std::vector<StageProperties> all;
  for (const Stage& stage : plan.stages) {
    StageProperties own{.holdback = holdback_of(stage.operation),
                        .has_event_time = std::holds_alternative<Time>(stage.operation)};
    std::set<size_t> sources;
    if (own.has_event_time || stage.inputs.empty()) sources.insert(all.size());
    const auto* join = std::get_if<Join>(&stage.operation);
    for (const Edge& edge : sources.empty() ? stage.inputs : std::vector<Edge>()) {
      const StageProperties& input = all[index_of(plan, edge.stage)];
      sources.insert(input.time_sources.begin(), input.time_sources.end());
      own.has_event_time |= input.has_event_time;
      if (join != nullptr && join->kind == JoinKind::Table) break;
    }
    own.time_sources.assign(sources.begin(), sources.end());
    all.push_back(std::move(own));
  }
  return all;
}

}  // namespace flowjit::plan
