// The choices that shape an input's loop as a whole.

#include <algorithm>

#include "compiler/lower/plan_wide_loop.h"
#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

bool is_stateless(const PhysicalStage& stage) {
  return stage.traits().rows == Traits::Rows::Mapped || stage.as<Unnest>() != nullptr;
}

bool is_lookup(const PhysicalStage& stage, size_t side) {
  return stage.as<Lookup>() != nullptr && side == 0;
}

bool reads_watermark_at_each_row(const PhysicalStage& stage) {
  const auto* window = stage.as<Windowing>();
  if (window == nullptr) return stage.as<Sink>() == nullptr && stage.as<Exchange>() == nullptr;
  if (stage.as<Slices>() != nullptr) return false;
  bool reads = window->logical->lateness > 0 || window->history.has_value();
  for (const TriggerPart& part : window->parts) {
    plan::for_each_expr(part.trigger.on_element.body, [&](const plan::ExprPtr& expr) {
      reads = reads || plan::contains(*expr, plan::ExprKind::Watermark);
    });
  }
  return reads;
}

// The stages that first do more with the stage's rows than filter or extend them.
std::vector<size_t> next_stops(const PhysicalPlan& plan, size_t from) {
  std::vector<size_t> stops;
  for (const auto [index, side] : plan.stages[from].port().readers) {
    if (is_stateless(plan.stages[index]) || is_lookup(plan.stages[index], side)) {
      std::ranges::copy(next_stops(plan, index), std::back_inserter(stops));
    } else {
      stops.push_back(index);
    }
  }
  return stops;
}

bool any_reads_watermark(const PhysicalPlan& plan, std::span<const size_t> stops) {
  return std::ranges::any_of(
      stops, [&](size_t stop) { return reads_watermark_at_each_row(plan.stages[stop]); });
}

// It reads the watermark only to know whether a row's turn has come.
bool needs_only_order(const PhysicalStage& stage) {
  bool reads = false;
  plan::for_each_expr(stage.logical->operation, [&](const plan::ExprPtr& expr) {
    reads = reads || plan::contains(*expr, plan::ExprKind::Watermark);
  });
  return stage.as<Processing>() != nullptr && !reads;
}

void choose_quiet_time(PhysicalPlan& plan, operators::InputSpec& input) {
  const std::vector<size_t> first = next_stops(plan, input.source);
  auto* time = first.size() == 1 ? std::get_if<Time>(&plan.stages[first[0]].physical) : nullptr;
  if (time == nullptr) return;
  const std::vector<size_t> stops = next_stops(plan, time->index);
  Time::Quiet quiet;
  if (stops.size() == 1 && time->lag == 0 && needs_only_order(plan.stages[stops[0]])) {
    quiet.process = stops[0];
  } else if (any_reads_watermark(plan, stops)) {
    return;
  }
  std::set<size_t> after{time->index};
  for (const size_t index : after) {
    const PhysicalStage& stage = plan.stages[index];
    // These act on watermarks that their deadlines do not tell of.
    if (stage.properties.answers_early || stage.properties.waits_for_rows) return;
    after.insert(stage.properties.readers.begin(), stage.properties.readers.end());
    if (stage.get().holds_records()) quiet.woken.push_back(index);
  }
  if (stops.size() == 1 && plan.stages[stops[0]].as<operators::GridSpec>() != nullptr) {
    quiet.grid = stops[0];
  }
  time->quiet = std::move(quiet);
  input.quiet_time = time->index;
}

// The stages whose tables a loop's rows probe with columns that they have from the start.
std::vector<size_t> choose_prefetching(const PhysicalPlan& plan, size_t start) {
  const auto is_given = [&](plan::ColumnId id) {
    return std::ranges::binary_search(plan.stages[start].port().live, id);
  };
  std::vector<size_t> prefetched;
  std::set<size_t> reached{start};
  for (const size_t from : reached) {
    for (const auto [index, side] : plan.stages[from].port().readers) {
      const PhysicalStage& stage = plan.stages[index];
      if (stage.as<Joining>() != nullptr && !is_lookup(stage, side)) continue;
      const auto* tables = stage.as<WindowTables>();
      if (tables != nullptr && tables->grid.kind != operators::WindowGrid::Kind::Tumble) continue;
      const bool probes = stage.as<operators::EntrySpec>() != nullptr || is_lookup(stage, side);
      if (probes && !stage.keys().empty() && std::ranges::all_of(stage.keys(), is_given))
        prefetched.push_back(index);
      if (stage.as<Windowing>() == nullptr && stage.as<Exchange>() == nullptr)
        reached.insert(index);
    }
  }
  return prefetched;
}

}  // namespace

void plan_fragment_loop(const PhysicalPlan& plan, std::span<const size_t> entries,
                        operators::Fragment& fragment) {
  fragment.is_quiet = std::ranges::none_of(
      entries, [&](size_t entry) { return any_reads_watermark(plan, next_stops(plan, entry)); });
  if (entries.size() == 1) fragment.prefetched = choose_prefetching(plan, entries[0]);
}

void plan_loops(PhysicalPlan& plan) {
  std::vector<size_t> timed;
  for (size_t input = 0; input < plan.machine.inputs.size(); ++input) {
    operators::InputSpec& spec = plan.machine.inputs[input];
    spec.prefetched = choose_prefetching(plan, spec.source);
    if (plan.machine.exchange) continue;
    choose_quiet_time(plan, spec);
    plan_wide_loop(plan, spec);
    const plan::Input& logical = plan.logical->inputs[input];
    if (logical.time_stage && !logical.is_table) timed.push_back(input);
  }
  if (timed.size() == 2 && !plan.machine.has_limit)
    plan.machine.merged_inputs = {timed[0], timed[1]};
}

}  // namespace flowjit::lower
