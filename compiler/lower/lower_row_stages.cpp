// The stages that hold whole rows.

#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::ColumnId;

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

}  // namespace flowjit::lower
