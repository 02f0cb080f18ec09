#include <algorithm>
#include <utility>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/time_order.h"
#include "compiler/plan/traverse.h"

// The stages that hold whole rows.
namespace flowjit::lower {
namespace {

using operators::RankingSpec;
using plan::ColumnId;

std::vector<ColumnId> listed(const ColumnSet& columns) { return {columns.begin(), columns.end()}; }

RankingSpec ranking_spec(PhysicalPlan& plan, size_t index,
                         const std::vector<plan::SortKey>& order) {
  PhysicalStage& stage = plan.stages[index];
  const plan::Operation& operation = stage.logical->operation;
  ColumnSet columns(stage.port().live.begin(), stage.port().live.end());
  for (const ColumnId id : plan::columns_read(operation)) columns.insert(id);
  for (const ColumnId id : plan::columns_defined(operation, *plan.logical)) columns.erase(id);

  RankingSpec spec;
  stage.held[0] = add_row(spec.row, *plan.logical, listed(columns), {true, plan.reads_flushed});
  spec.serial = spec.row.add(word_field("serial"));
  spec.group_serial = spec.row.add(word_field("group serial"));
  for (const auto [column, descending] : order) {
    spec.order.push_back({stage.held[0].field(column), descending});
  }
  return spec;
}

// Whether the window whose bounds these are gives each key's window just once.
bool fires_once(const PhysicalPlan& plan, ColumnId window_end) {
  return std::ranges::any_of(plan.stages, [&](const PhysicalStage& stage) {
    const auto* window = std::get_if<plan::Window>(&stage.logical->operation);
    return window != nullptr && stage.fires_once &&
           std::ranges::count(window->results, window_end, &plan::Definition::column) != 0;
  });
}

void lower_asof(PhysicalPlan& plan, size_t index, const plan::Join& join) {
  PhysicalStage& stage = plan.stages[index];
  const ColumnSet joined = joined_columns(stage, join);
  const RowMarks marks{.flushed = plan.reads_flushed};
  operators::AsofSpec spec;
  for (size_t side = 0; side < 2; ++side) {
    ColumnSet columns = side_columns(joined, join, side);
    for (const ColumnId key : side == 0 ? join.left_keys : join.right_keys) columns.insert(key);
    stage.held[side] = add_row(spec.rows[side], *plan.logical, listed(columns), marks);
  }
  add_keys(spec.latest, *plan.logical, join.right_keys);
  state::Field time = word_field("time", kTime);
  time.initial = Value(kTime, Datum::of_int(kBeforeAll));
  time.is_added = true;
  spec.latest_time = spec.latest.add(std::move(time));
  const std::vector<ColumnId> right = listed(side_columns(joined, join, 1));
  if (join.asof.tries_earlier_rows) {
    state::Layout item;
    spec.history_time = item.add(word_field("time", kTime));
    stage.latest = add_row(item, *plan.logical, right, marks);
    spec.history = spec.latest.add(ring_field("rows", std::move(item)));
    stage.choices.emplace_back(
        "both sides in time order, and each key's right rows `within` reach");
  } else {
    stage.latest = add_row(spec.latest, *plan.logical, right, marks);
    stage.choices.emplace_back("both sides in time order, and each key's latest right row");
  }
  spec.least_distance = join.asof.least_distance;
  spec.least_units = join.asof.least_units;
  if (spec.least_units != 0) {
    const plan::Stage* source = plan::time_stage_of(*plan.logical, stage.logical->inputs[1]);
    spec.unit_source = plan::index_of(*plan.logical, source->id);
  }
  if (spec.least_distance != 0 || spec.least_units != 0) {
    stage.choices.emplace_back("a right row first waits out the least distance that `on` allows");
  }
  spec.tolerance = join.asof.tolerance;
  spec.answers_early = plan::answers_early(*plan.logical, *stage.logical);
  spec.left_is_ordered = plan::is_in_time_order(*plan.logical, stage.logical->inputs[0]);
  if (spec.answers_early) {
    stage.choices.emplace_back("a left row is given once the right side's next row is past it");
  }
  plan.machine.stages[index].state = std::move(spec);
}

}  // namespace

void lower_reorder(PhysicalPlan& plan, size_t index) {
  PhysicalStage& stage = plan.stages[index];
  operators::ReorderSpec spec;
  stage.held[0] = add_row(spec.row, *plan.logical, stage.port().live, {true, plan.reads_flushed});
  stage.choices.emplace_back("a row that is already due goes on in the loop; the others wait");
  plan.machine.stages[index].state = std::move(spec);
}

void lower_sort(PhysicalPlan& plan, size_t index, const plan::Sort& sort) {
  RankingSpec spec = ranking_spec(plan, index, sort.order);
  const std::vector<Reader>& readers = plan.stages[index].port().readers;
  if (plan.optimized && readers.size() == 1) {
    const plan::Operation& next = plan.stages[readers[0].stage].logical->operation;
    if (const auto* limit = std::get_if<plan::Limit>(&next)) {
      spec.count = limit->count;
      plan.stages[index].choices.emplace_back("keeps only the rows that the limit lets through");
    }
  }
  plan.machine.stages[index].state = std::move(spec);
}

void lower_top(PhysicalPlan& plan, size_t index, const plan::Top& top) {
  RankingSpec spec = ranking_spec(plan, index, top.order);
  PhysicalStage& stage = plan.stages[index];
  const RowFormat& row = stage.held[0];
  spec.count = top.count;
  spec.with_ties = top.with_ties;
  for (const ColumnId key : top.keys) spec.group_keys.push_back(row.field(key));
  if (top.window) {
    spec.start = row.field(top.window->start);
    spec.end = row.field(top.window->end);
    spec.replaces = !fires_once(plan, top.window->end);
    spec.merges = top.window->merges;
    for (const ColumnId key : top.window->keys) spec.firing_keys.push_back(row.field(key));
    if (top.window->pane) spec.pane = row.field(*top.window->pane);
  }
  stage.choices.emplace_back(spec.replaces ? "keeps each key's latest firing"
                                           : "keeps only the rows that can still make the cut");
  plan.machine.stages[index].state = std::move(spec);
}

void lower_join(PhysicalPlan& plan, size_t index, const plan::Join& join) {
  if (join.kind == plan::JoinKind::Asof) {
    lower_asof(plan, index, join);
    return;
  }
  PhysicalStage& stage = plan.stages[index];
  const ColumnSet joined = joined_columns(stage, join);
  operators::JoinSpec spec;
  add_keys(spec.keys, *plan.logical, join.right_keys);
  for (size_t side = 0; side < 2; ++side) {
    operators::JoinSpec::Side& list = spec.sides[side];
    list.first = spec.keys.add(derived_field("first"));
    list.last = spec.keys.add(derived_field("last"));
    list.next = list.row.add(derived_field("next"));
    stage.held[side] = add_row(list.row, *plan.logical, listed(side_columns(joined, join, side)),
                               {.flushed = plan.reads_flushed});
    list.time = list.row.add(word_field("time", kTime));
    list.serial = list.row.add(word_field("serial"));
    list.key = list.row.add(derived_field("key"));
    list.previous = list.row.add(derived_field("previous"));
    if (join.kind == plan::JoinKind::Within) list.lifetime = side == 0 ? join.high : -join.low;
  }
  const bool is_lookup = join.kind == plan::JoinKind::Table;
  if (join.keep_unmatched && !is_lookup)
    spec.matched = spec.sides[0].row.add(byte_field("matched"));
  stage.choices.emplace_back(is_lookup ? "a lookup, fused into the left side's loop"
                                       : "each side's rows in a list for each key");
  plan.machine.stages[index].state = std::move(spec);
}

}  // namespace flowjit::lower
