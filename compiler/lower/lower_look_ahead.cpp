#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

void add_waiting_rows(Lowering& at, const plan::Rolling& rolling, LookAhead& op) {
  ColumnSet columns(at.stage->port().live.begin(), at.stage->port().live.end());
  for (const plan::Definition& result : rolling.results) {
    for (const plan::ColumnId id : plan::columns_read(*result.value)) columns.insert(id);
  }
  for (const plan::Definition& result : rolling.results) columns.erase(result.column);
  op.waiting_row =
      add_queue(at, op.waiting, std::move(columns), 0, {true, at.reads_flushed}, "rows");
  if (rolling.frame == plan::Frame::Span) {
    op.due = op.waiting.row.add(
        {.name = "due", .type = kTime, .meaning = state::Field::Meaning::LastTick});
  }
  op.queue = state::Layout().add(ring_field("rows", op.waiting.row));
}

void add_neighbours(const Lowering& at, const plan::Rolling& rolling, LookAhead& op) {
  state::Layout item;
  op.item_run = item.add(word_field("run"));
  for (const plan::Previous& wanted : rolling.previous) {
    std::vector<std::string> labels;
    for (const plan::Label& label : wanted.labels) labels.push_back(label.call);
    LookAhead::Neighbour& fields = op.neighbours.emplace_back();
    fields.value = item.add(labelled(state::Field::of("value", wanted.value->type), labels));
    if (wanted.kind != plan::Previous::Kind::Interpolated) continue;
    const auto add = [&](state::Field field) {
      return op.entry.add(labelled(std::move(field), labels));
    };
    fields.before = add(state::Field::of("before", kFloat));
    fields.before_number = add(word_field("number before"));
    fields.valued = add(word_field("rows with a value"));
    fields.scanned = add(derived_field("scanned"));
    if (!at.stage->properties.has_event_time) continue;
    fields.before_time = add(word_field("time before", kTime));
    if (!op.item_time.exists()) op.item_time = item.add(word_field("time", kTime));
  }
  op.values = op.entry.add(ring_field("waiting", std::move(item)));
}

}  // namespace

Operator look_ahead(Lowering& at, const plan::Rolling& rolling) {
  LookAhead op;
  op.logical = &rolling;
  // Only rows that were held before this stage can lack an operand.
  op.aggregation = aggregate(at, rolling.aggregates,
                             {.slides = true, .read_often = true, .min_rows = rolling.min_rows});
  add_waiting_rows(at, rolling, op);
  add_keys(op.entry, at.logical(), rolling.keys);
  if (rolling.alignment != plan::Alignment::Trailing) {
    const operators::FrameFields size{.size = rolling.size,
                                      .is_span = rolling.frame == plan::Frame::Span};
    add_history(op, {size, /*closed_left=*/true, /*closed_right=*/false}, op.entry, {});
  }
  op.frame = op.history;
  add_totals(op, op.aggregation);
  add_neighbours(at, rolling, op);
  op.run = op.entry.add(word_field("run"));
  op.is_ended = op.entry.add(byte_field("expired"));
  op.is_awaited =
      op.entry.add({.name = "is awaited", .storage = state::Storage::Byte, .saved = false});
  add_lifetime(op, lifetime_of(rolling), !rolling.expire);
  if (!op.latest.exists()) op.latest = op.entry.add(latest_field());
  if (rolling.is_ordered_by_key) op.horizon = op.entry.add(latest_field("late before"));
  add_key_marks(at, op);
  return op;
}

}  // namespace flowjit::lower
