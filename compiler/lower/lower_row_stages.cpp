// The stages that hold whole rows.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::ColumnId;

constexpr std::array kSides{"left rows", "right rows"};

std::vector<ColumnId> listed(const ColumnSet& columns) { return {columns.begin(), columns.end()}; }

// The columns of the joined row that are read and that one side supplies, by their names there.
ColumnSet side_columns(const PhysicalStage& stage, const plan::Join& join, size_t side) {
  ColumnSet left(stage.port().live.begin(), stage.port().live.end());
  plan::for_each_expr(join, [&](const plan::ExprPtr& expr) {
    std::ranges::copy(columns_read(*expr), std::inserter(left, left.end()));
  });
  ColumnSet right;
  for (const auto [from, to] : join.right_columns) {
    if (left.erase(to) != 0) right.insert(from);
  }
  return side == 0 ? left : right;
}

Ranking ranking(Lowering& at, const std::vector<plan::SortKey>& order) {
  const plan::Operation& operation = at.stage->logical->operation;
  ColumnSet columns(at.stage->port().live.begin(), at.stage->port().live.end());
  for (const ColumnId id : plan::columns_read(operation)) columns.insert(id);
  for (const ColumnId id : plan::columns_defined(operation, at.logical())) columns.erase(id);

  Ranking op;
  op.sort_keys = order;
  op.held = at.hold(op.row, listed(columns), {true, at.reads_flushed}, "rows");
  op.serial = op.row.add(derived_field("serial"));
  op.group_serial = op.row.add(word_field("group serial"));
  for (const auto [column, descending] : order)
    op.order.push_back({op.held.field(column), descending});
  return op;
}

void add_bars(const Lowering& at, Ranking& op, std::vector<ColumnId> columns) {
  if (!at.options.optimize || op.replaces || op.count == 0) return;
  add_keys(op.bars, at.logical(), columns);
  op.bar = op.bars.add(derived_field("bar"));
  for (const ColumnId id : columns) op.bar_keys.push_back(op.held.field(id));
  op.bar_columns = std::move(columns);
}

// Whether the window whose bounds these are gives each key's window just once.
bool fires_once(const PhysicalPlan& plan, ColumnId window_end) {
  return std::ranges::any_of(plan.stages, [&](const PhysicalStage& stage) {
    const auto* window = stage.as<Windowing>();
    return window != nullptr && window->fires_once &&
           std::ranges::count(window->logical->results, window_end, &plan::Definition::column) != 0;
  });
}

AsofJoin asof_join(Lowering& at, const plan::Join& join) {
  const plan::StageProperties& properties = at.stage->properties;
  const RowMarks marks{.flushed = at.reads_flushed};
  AsofJoin op;
  op.logical = &join;
  for (size_t side = 0; side < 2; ++side) {
    op.held[side] = add_queue(at, op.waiting[side], side_columns(*at.stage, join, side), side,
                              marks, kSides[side]);
  }
  add_keys(op.latest, at.logical(), join.right_keys);
  state::Field time = latest_field();
  time.name = "time";
  op.latest_time = op.latest.add(std::move(time));

  const std::vector<ColumnId> right = listed(side_columns(*at.stage, join, 1));
  if (join.asof.tries_earlier_rows) {
    state::Layout item;
    op.history_time = item.add(word_field("time", kTime));
    op.partner = at.hold(item, right, marks, "entries");
    op.history = op.latest.add(ring_field("rows", std::move(item)));
  } else {
    op.partner = at.hold(op.latest, right, marks, "entries");
  }
  op.least_distance = join.asof.least_distance;
  op.least_units = join.asof.least_units;
  if (op.least_units != 0) op.unit_source = *properties.input_order[1].time_stage;
  op.tolerance = join.asof.tolerance;
  op.answers_early = properties.answers_early;
  op.left_is_ordered = properties.input_order[0].is_sorted;
  return op;
}

template <typename Op>
Op listed_join(Lowering& at, const plan::Join& join) {
  Op op;
  op.logical = &join;
  add_keys(op.keys, at.logical(), join.right_keys);
  for (size_t side = 0; side < 2; ++side) {
    operators::JoinSpec::Side& list = op.sides[side];
    list.first = op.keys.add(derived_field("first"));
    list.last = op.keys.add(derived_field("last"));
    list.next = list.row.add(derived_field("next"));
    op.held[side] = at.hold(list.row, listed(side_columns(*at.stage, join, side)),
                            {.flushed = at.reads_flushed}, kSides[side]);
    list.time = list.row.add(word_field("time", kTime));
    list.serial = list.row.add(derived_field("serial"));
    list.key = list.row.add(derived_field("key"));
    list.previous = list.row.add(derived_field("previous"));
    if (join.kind != plan::JoinKind::Within) continue;
    list.lifetime = side == 0 ? join.high : -join.low;
    list.greatest = list.row.add(derived_field("greatest"));
    list.disorder = op.keys.add(derived_field("disorder"));
  }
  return op;
}

}  // namespace

RowFormat add_queue(Lowering& at, operators::QueuedRows& queue, ColumnSet columns, size_t side,
                    RowMarks marks, std::string_view section) {
  const plan::Keys& keys = (*at.stage->properties.keys)[side];
  columns.insert(keys.begin(), keys.end());
  RowFormat format = at.hold(queue.row, listed(columns), marks, section);
  queue.time = queue.row.add(word_field("time", kTime));
  if (at.is_stamped) queue.ordinal = queue.row.add(derived_field("ordinal"));
  for (const ColumnId key : keys) queue.keys.push_back(format.field(key));
  return format;
}

Operator lower_stage(Lowering& at, const plan::Reorder& /*reorder*/) {
  const std::vector<ColumnId>& live = at.stage->port().live;
  Reorder op;
  op.held =
      add_queue(at, op.waiting, {live.begin(), live.end()}, 0, {true, at.reads_flushed}, "rows");
  return op;
}

Operator lower_stage(Lowering& at, const plan::Sort& sort) {
  Ranking op = ranking(at, sort.order);
  const std::vector<Reader>& readers = at.stage->port().readers;
  if (!at.options.optimize || readers.size() != 1) return op;
  if (const auto* limit =
          std::get_if<plan::Limit>(&at.logical().stages[readers[0].stage].operation)) {
    op.count = limit->count;
    add_bars(at, op, {});
    at.omit(fmt::format("beyond `limit {}`", limit->count));
  }
  return op;
}

Operator lower_stage(Lowering& at, const plan::Top& top) {
  Ranking op = ranking(at, top.order);
  op.rank = top.rank;
  op.count = top.count;
  op.with_ties = top.with_ties;
  for (const ColumnId key : top.keys) op.group_keys.push_back(op.held.field(key));
  std::vector<ColumnId> group = top.keys;
  if (top.window) {
    group.insert(group.end(), {top.window->start, top.window->end});
    op.window_start = op.held.field(top.window->start);
    op.window_end = op.held.field(top.window->end);
    op.replaces = !fires_once(at.plan, top.window->end);
    op.merges = top.window->merges;
    for (const ColumnId key : top.window->keys) op.firing_keys.push_back(op.held.field(key));
    if (top.window->pane) op.pane = op.held.field(*top.window->pane);
  }
  add_bars(at, op, std::move(group));
  return op;
}

Operator lower_stage(Lowering& at, const plan::Join& join) {
  if (join.kind == plan::JoinKind::Asof) return asof_join(at, join);
  if (join.kind == plan::JoinKind::Table) return listed_join<Lookup>(at, join);
  auto op = listed_join<StreamJoin>(at, join);
  if (join.keep_unmatched) op.matched = op.sides[0].row.add(byte_field("matched"));
  return op;
}

}  // namespace flowjit::lower
