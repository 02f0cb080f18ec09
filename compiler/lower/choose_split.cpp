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

template <typename... Kinds>
bool is_one_of(const PhysicalStage& stage) {
  return ((stage.as<Kinds>() != nullptr) || ...);
}

bool collects(const Aggregation& aggregation, state::CollectionKind kind) {
  return aggregation.any([&](const Accumulator& each) {
    return each.kind == AccumulatorKind::Collection && each.fields[0]->collection->kind == kind;
  });
}

bool is_costly(const PhysicalStage& stage) {
  const auto& op = stage.get<Aggregating>();
  if (op.history && !op.history->is_span && op.history->size < kCostlyFrameRows) return false;
  if (const auto* frame = stage.as<Framing>(); frame != nullptr &&
                                               frame->logical->frame == plan::Frame::Rows &&
                                               frame->logical->size < kCostlyFrameRows) {
    return false;
  }
  return collects(op.aggregation, state::CollectionKind::SplitSample) ||
         op.aggregation.layout(Group::Undoable).size() != 0 ||
         collects(op.aggregation, state::CollectionKind::Distinct) ||
         op.aggregation.layout(Group::Recomputed).size() != 0;
}

// Threads hold their results until all have taken a batch, so these must not dwarf it and the
// state.
bool has_bounded_results(const PhysicalStage& stage) {
  const auto* window = stage.as<Windowing>();
  return stage.as<Slices>() == nullptr &&
         !collects(stage.get<Aggregating>().aggregation, state::CollectionKind::Texts) &&
         !stage.get<operators::EntrySpec>().has_timers &&
         (window == nullptr || !(window->logical->each || window->logical->fill));
}

}  // namespace

void choose_split(PhysicalPlan& plan) {
  if (plan.machine.inputs.size() != 1 || plan.machine.sinks.size() != 1) return;
  const auto keyed = std::ranges::find_if(plan.stages, is_one_of<Aggregating>);
  if (keyed == plan.stages.end() || keyed->port().readers.empty() ||
      !std::all_of(plan.stages.begin(), keyed, is_one_of<Source, Filter, Compute, Time, Reorder>) ||
      !std::all_of(keyed + 1, plan.stages.end(), is_one_of<Filter, Compute, Sink>) ||
      keyed->keys().empty() || !is_costly(*keyed) || !has_bounded_results(*keyed)) {
    return;
  }
  operators::SplitSpec split{keyed->get().index, is_one_of<RollingStage>(*keyed)};
  for (const plan::Column& column : plan.logical->outputs[0].columns) {
    split.output_types.push_back(column.type);
  }
  plan.machine.split = std::move(split);
}

}  // namespace flowjit::lower
