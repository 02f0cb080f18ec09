// The choices that shape an input's loop as a whole.

#include <algorithm>

#include "compiler/lower/plan_wide_loop.h"
#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

bool maps_or_filters(const PhysicalStage& stage) {
  return stage.traits().rows == Traits::Rows::Mapped;
}

bool is_lookup(const PhysicalStage& stage, size_t side) {
  return stage.as<Lookup>() != nullptr && side == 0;
}

bool reads_watermark_at_each_row(const PhysicalStage& stage) {
  const auto* window = stage.as<Windowing>();
  if (window == nullptr) return stage.as<Sink>() == nullptr;
  if (stage.as<Slices>() != nullptr) return false;
  bool reads = window->logical->lateness > 0 || window->history.has_value();
  for (const TriggerPart& part : window->parts) {
    plan::for_each_expr(part.trigger.on_element.body, [&](const plan::ExprPtr& expr) {
      reads = reads || plan::contains(*expr, plan::ExprKind::Watermark);
    });
  }
  return reads;
}

class LoopPlanner {
 public:
  LoopPlanner(PhysicalPlan& plan, size_t input)
      : plan_(plan), input_(input), spec_(plan.machine.inputs[input]) {}

  void run() {
    const std::vector<size_t> first = next_stops(spec_.source);
    auto* time = first.size() == 1 ? std::get_if<Time>(&plan_.stages[first[0]].physical) : nullptr;
    if (time != nullptr) choose_quiet_time(*time);
    choose_prefetching();
    plan_wide_loop(plan_, spec_);
  }

 private:
  // The stages that first do more with the stage's rows than filter or extend them.
  std::vector<size_t> next_stops(size_t from) const {
    std::vector<size_t> stops;
    for (const auto [index, side] : plan_.stages[from].port().readers) {
      if (maps_or_filters(plan_.stages[index]) || is_lookup(plan_.stages[index], side)) {
        std::ranges::copy(next_stops(index), std::back_inserter(stops));
      } else {
        stops.push_back(index);
      }
    }
    return stops;
  }

  void choose_quiet_time(Time& time) {
    const std::vector<size_t> stops = next_stops(time.index);
    if (std::ranges::any_of(
            stops, [&](size_t stop) { return reads_watermark_at_each_row(plan_.stages[stop]); })) {
      return;
    }
    Time::Quiet quiet;
    std::set<size_t> after{time.index};
    for (const size_t index : after) {
      const PhysicalStage& stage = plan_.stages[index];
      // Such a join acts on each side's watermark, of which its deadline does not tell.
      if (stage.properties.answers_early) return;
      after.insert(stage.properties.readers.begin(), stage.properties.readers.end());
      if (stage.get().holds_records()) quiet.woken.push_back(index);
    }
    if (stops.size() == 1 && plan_.stages[stops[0]].as<operators::GridSpec>() != nullptr) {
      quiet.grid = stops[0];
    }
    time.quiet = std::move(quiet);
    spec_.quiet_time = time.index;
  }

  bool are_of_the_input(std::span<const plan::ColumnId> ids) const {
    const std::vector<plan::InputColumn>& all = plan_.logical->inputs[input_].columns;
    return !ids.empty() && std::ranges::all_of(ids, [&](plan::ColumnId id) {
      return std::ranges::count(all, id, &plan::InputColumn::column) != 0;
    });
  }

  void choose_prefetching() {
    std::set<size_t> reached{spec_.source};
    for (const size_t from : reached) {
      for (const auto [index, side] : plan_.stages[from].port().readers) {
        const PhysicalStage& stage = plan_.stages[index];
        if (stage.as<Joining>() != nullptr && !is_lookup(stage, side)) continue;
        const auto* tables = stage.as<WindowTables>();
        if (tables != nullptr && tables->grid.kind != operators::WindowGrid::Kind::Tumble) continue;
        const bool probes = stage.as<operators::EntrySpec>() != nullptr || is_lookup(stage, side);
        if (probes && are_of_the_input(stage.keys())) spec_.prefetched.push_back(index);
        if (stage.as<Windowing>() == nullptr) reached.insert(index);
      }
    }
  }

  PhysicalPlan& plan_;
  size_t input_;
  operators::InputSpec& spec_;
};

}  // namespace

void plan_loops(PhysicalPlan& plan) {
  std::vector<size_t> timed;
  for (size_t input = 0; input < plan.machine.inputs.size(); ++input) {
    LoopPlanner(plan, input).run();
    const plan::Input& logical = plan.logical->inputs[input];
    if (logical.time_stage && !logical.is_table) timed.push_back(input);
  }
  if (timed.size() == 2 && !plan.machine.has_limit)
    plan.machine.merged_inputs = {timed[0], timed[1]};
}

}  // namespace flowjit::lower
