#include <algorithm>
#include <variant>

#include "compiler/lower/stage_lowering.h"
#include "runtime/state/collection.h"

// Whether a plan's keys are split among threads. Every thread repeats all that comes before the
// aggregates, and rows are copied once more, so it pays only where aggregates are most of the work.
namespace flowjit::lower {
namespace {

// Aggregating a shorter frame costs less than reading and writing its row.
constexpr int64_t kCostlyFrameRows = 64;

template <typename... Operations>
bool is_one_of(const PhysicalStage& stage) {
  return (std::holds_alternative<Operations>(stage.logical->operation) || ...);
}

bool collects(const Aggregation& aggregation, state::CollectionKind kind) {
  return std::ranges::any_of(aggregation.accumulators, [&](const Accumulator& each) {
    return each.kind == AccumulatorKind::Collection && each.fields[0].collection->kind == kind;
  });
}

bool has_short_frame(const PhysicalStage& stage) {
  if (const auto* rolling = std::get_if<plan::Rolling>(&stage.logical->operation)) {
    return rolling->frame == plan::Frame::Rows && rolling->size < kCostlyFrameRows;
  }
  const auto& window = std::get<plan::Window>(stage.logical->operation);
  return window.kind == plan::WindowKind::SlidingCount && window.rows < kCostlyFrameRows;
}

bool is_costly(const Aggregation& aggregation) {
  return collects(aggregation, state::CollectionKind::RankedSample) ||
         collects(aggregation, state::CollectionKind::Distinct) ||
         aggregation.layout(Group::Recomputed).size() != 0;
}

// Threads hold their results until all have taken a batch, so these must not dwarf it and the
// state.
bool has_bounded_results(const PhysicalStage& stage, const operators::StageSpec& spec) {
  const auto* window = std::get_if<plan::Window>(&stage.logical->operation);
  const auto has_timers = [](const auto& state) {
    if constexpr (requires { state.entry; }) return state.entry.has_timers;
    return false;
  };
  return !collects(stage.aggregation, state::CollectionKind::Texts) &&
         !std::visit(has_timers, spec.state) &&
         (window == nullptr || !(window->each || window->fill));
}

}  // namespace

void choose_split(PhysicalPlan& plan) {
  if (plan.machine.inputs.size() != 1 || plan.machine.sinks.size() != 1) return;
  const auto is_keyed = is_one_of<plan::Window, plan::Rolling>;
  const auto keyed = std::ranges::find_if(plan.stages, is_keyed);
  if (keyed == plan.stages.end() || keyed->port().readers.empty() ||
      !std::all_of(
          plan.stages.begin(), keyed,
          is_one_of<plan::Source, plan::Filter, plan::Compute, plan::Time, plan::Reorder>) ||
      !std::all_of(keyed + 1, plan.stages.end(),
                   is_one_of<plan::Filter, plan::Compute, plan::Sink>)) {
    return;
  }
  const auto index = static_cast<size_t>(keyed - plan.stages.begin());
  if (probed_keys(*keyed).empty() || !is_costly(keyed->aggregation) || has_short_frame(*keyed) ||
      !has_bounded_results(*keyed, plan.machine.stages[index])) {
    return;
  }
  operators::SplitSpec split{index, is_one_of<plan::Rolling>(*keyed)};
  for (const plan::Column& column : plan.logical->outputs[0].columns) {
    split.output_types.push_back(column.type);
  }
  plan.machine.split = std::move(split);
  keyed->choices.emplace_back("its aggregates are costly, so `--threads` splits its keys");
}

}  // namespace flowjit::lower
