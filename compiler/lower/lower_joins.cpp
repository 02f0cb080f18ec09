#include <algorithm>
#include <array>
#include <iterator>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::ColumnId;

constexpr std::array kSides{"left rows", "right rows"};

// The columns of the joined row that are read and that one side supplies, by their names there.
ColumnSet side_columns(const PhysicalStage& stage, const plan::Join& join, size_t side) {
  ColumnSet left(stage.port().live.begin(), stage.port().live.end());
  plan::for_each_expr(join, [&](const plan::ExprPtr& expr) {
    std::ranges::copy(columns_read(*expr), std::inserter(left, left.end()));
  });
  for (const plan::Definition& result : join.results) left.erase(result.column);
  ColumnSet right;
  for (const auto [from, to] : join.right_columns) {
    if (left.erase(to) != 0) right.insert(from);
  }
  return side == 0 ? left : right;
}

template <typename Op>
Op ordered_join(Lowering& at, const plan::Join& join) {
  const plan::StageProperties& properties = at.stage->properties;
  Op op;
  op.logical = &join;
  for (size_t side = 0; side < 2; ++side) {
    op.Joining::held[side] = add_queue(at, op.waiting[side], side_columns(*at.stage, join, side),
                                       side, {.flushed = at.reads_flushed}, kSides[side]);
  }
  add_keys(op.entry, at.logical(), join.right_keys);
  op.latest = op.entry.add(latest_field("time"));
  op.least_distance = join.asof.least_distance;
  op.least_units = join.asof.least_units;
  if (op.least_units != 0) op.unit_source = *properties.input_order[1].time_stage;
  op.tolerance = join.asof.tolerance;
  op.answers_early = properties.answers_early;
  op.left_is_ordered = properties.input_order[0].is_sorted;
  return op;
}

template <typename Op>
Op asof_join(Lowering& at, const plan::Join& join, bool keeps_history) {
  auto op = ordered_join<Op>(at, join);
  const std::vector<ColumnId> right = listed(side_columns(*at.stage, join, 1));
  state::Layout item;
  if (keeps_history) op.history_time = item.add(word_field("time", kTime));
  op.partner =
      at.hold(keeps_history ? item : op.entry, right, {.flushed = at.reads_flushed}, "entries");
  if (keeps_history) op.history = op.entry.add(ring_field("rows", std::move(item)));
  return op;
}

ForwardJoin forward_join(Lowering& at, const plan::Join& join) {
  auto op = asof_join<ForwardJoin>(at, join, /*keeps_history=*/true);
  op.is_awaited =
      op.entry.add({.name = "is awaited", .storage = state::Storage::Byte, .saved = false});
  op.looks_back = join.asof.looks_back;
  op.tries_earlier_rows = join.asof.tries_earlier_rows;
  return op;
}

WindowJoin window_join(Lowering& at, const plan::Join& join) {
  auto op = ordered_join<WindowJoin>(at, join);
  const auto [first, last] = join.offsets();
  op.least_distance = -last;
  op.tolerance = -first;
  op.aggregation = aggregate(at, join.aggregates, {.slides = true, .read_often = true});
  add_history(op, {{.size = last - first, .is_span = true}, /*closed_left=*/true}, op.entry, {});
  op.frame = op.Aggregating::history;
  add_totals(op, op.aggregation);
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
    list.lifetime = side == 0 ? join.offsets().last : -join.offsets().first;
    list.greatest = list.row.add(derived_field("greatest"));
    list.disorder = op.keys.add(derived_field("disorder"));
  }
  return op;
}

}  // namespace

Operator lower_stage(Lowering& at, const plan::Join& join) {
  if (join.kind == plan::JoinKind::Window) return window_join(at, join);
  if (join.asof.looks_forward) return forward_join(at, join);
  if (join.kind == plan::JoinKind::Asof)
    return asof_join<AsofJoin>(at, join, join.asof.tries_earlier_rows);
  if (join.kind == plan::JoinKind::Table) return listed_join<Lookup>(at, join);
  auto op = listed_join<StreamJoin>(at, join);
  if (join.keep_unmatched) op.matched = op.sides[0].row.add(byte_field("matched"));
  return op;
}

}  // namespace flowjit::lower
