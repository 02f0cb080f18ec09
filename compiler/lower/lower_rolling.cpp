// Frames, and what else rolling shares with windows.

#include <charconv>

#include "compiler/lower/stage_lowering.h"

namespace flowjit::lower {
namespace {

using state::Field;
using state::Layout;

constexpr size_t kMostBytesInRegisters = 256;
// Freeing the history of a quiet key sooner would cost more than it saves.
constexpr int64_t kLeastIdleLifetime = 10'000'000;

}  // namespace

void add_operands(Aggregation& aggregation, Layout& item) {
  for (Operands& operands : aggregation.operands) {
    const auto add_field = [&](Field field) {
      field.is_fresh = operands.is_fresh;
      return item.add(labelled(std::move(field), operands.labels));
    };
    const auto add = [&](const char* name, size_t index, Type type) {
      return add_field(operand_field(name + std::string(index, '\''), type, operands.counts_ticks));
    };
    operands.taken = add_field(byte_field("taken"));
    for (const plan::ExprPtr& argument : operands.arguments) {
      operands.values.push_back(add("value", operands.values.size(), argument->type));
    }
    while (operands.errors.size() < operands.rounding_errors.size()) {
      operands.errors.push_back(add("error", operands.errors.size(), kFloat));
    }
  }
}

Aggregation try_aggregating(const Lowering& at, std::span<const plan::Aggregate> aggregates,
                            AggregationOptions options) {
  options.make = at.options.make_accumulator;
  options.share = at.options.optimize;
  options.saved = options.is_refolded ? nullptr : at.saved;
  options.unknown_until = at.unknown_until;
  options.widens_blanks = at.saved != nullptr && at.options.resumed->conversion.widens_blanks;
  for (const std::string& text :
       at.saved != nullptr ? at.saved->list("unknown until") : snapshot::Texts()) {
    int64_t time = kBeforeAll;
    std::from_chars(text.data(), text.data() + text.size(), time);
    if (time <= at.saved->number("watermark")) continue;
    options.unknown_until =
        std::max(options.unknown_until, at.options.resumed->conversion.time(time));
  }
  return plan_aggregation(aggregates, options);
}

Aggregation aggregate(Lowering& at, std::span<const plan::Aggregate> aggregates,
                      AggregationOptions options) {
  Aggregation aggregation = try_aggregating(at, aggregates, options);
  if (aggregation.unknown_until != kBeforeAll) {
    at.heading->lists["unknown until"] = {std::to_string(aggregation.unknown_until)};
  }
  at.plan.is_steered |= aggregation.has(Accumulator::Restored::Rebuilt) ||
                        aggregation.has(Accumulator::Restored::Partial);
  return aggregation;
}

void add_history(Aggregating& op, History history, Layout& entry, Layout item) {
  Aggregation& aggregation = op.aggregation;
  history.keeps_operands = aggregation.any([](const Accumulator& each) {
    return each.group != Group::Mergeable || each.restored == Accumulator::Restored::Rebuilt;
  });
  if (history.is_span || (history.keeps_operands && aggregation.any(&Accumulator::needs_time))) {
    history.time = item.add(word_field("time", kTime));
  }
  if (history.keeps_operands) add_operands(aggregation, item);
  history.item_totals = item.embed(aggregation.layout());
  if (item.size() == 0) item.add(byte_field("row"));

  history.ring = entry.add(ring_field("rows", std::move(item)));
  history.split = entry.add(word_field("split"));
  if (!history.closed_right) history.admitted = entry.add(word_field("admitted"));
  history.undoable = entry.embed(aggregation.layout(Group::Undoable));
  op.history = std::move(history);
}

void add_totals(operators::EntrySpec& spec, const Aggregation& aggregation) {
  spec.totals = spec.entry.embed(aggregation.layout());
  for (const auto& each : aggregation.accumulators) {
    if (each->gap.exists()) spec.gaps.push_back(each->gap);
  }
}

Field latest_field(std::string name) {
  Field field = word_field(std::move(name), kTime);
  field.initial = Value(kTime, Datum::of_int(kBeforeAll));
  return field;
}

void add_key_marks(const Lowering& at, operators::EntrySpec& spec) {
  if (!at.stage->properties.is_ordered_by_key) return;
  operators::KeyMarks& marks = spec.by_key.emplace();
  add_keys(marks.mark, at.logical(), at.stage->keys());
  marks.horizon = marks.mark.add(latest_field("late before"));
  if (!spec.horizon.exists() && !spec.latest.exists()) spec.latest = spec.entry.add(latest_field());
}

void add_serial(operators::EntrySpec& spec) {
  if (!spec.serial.exists()) spec.serial = spec.entry.add(derived_field("serial"));
}

void add_lifetime(operators::KeyedSpec& spec, std::optional<int64_t> lifetime, bool is_swept) {
  if (!lifetime) return;
  spec.lifetime = lifetime;
  spec.is_swept = is_swept;
  if (!is_swept) add_serial(spec);
  spec.latest = spec.entry.add(latest_field());
}

std::vector<PreviousValues> add_previous(std::span<const plan::Previous> all, Layout& entry) {
  std::vector<PreviousValues> added;
  for (const plan::Previous& previous : all) {
    Layout item;
    const Field value = item.add(Field::of("value", previous.value->type));
    std::vector<std::string> labels;
    for (const plan::Label& label : previous.labels) labels.push_back(label.operands);
    added.push_back({entry.add(labelled(ring_field("previous", std::move(item)), labels)), value});
  }
  return added;
}

std::optional<int64_t> lifetime_of(const plan::Rolling& rolling) {
  const bool empties =
      rolling.frame == plan::Frame::Span && rolling.previous.empty() && !rolling.keys.empty();
  return rolling.expire || !empties ? rolling.expire
                                    : std::max(rolling.size + 1, kLeastIdleLifetime);
}

Operator lower_stage(Lowering& at, const plan::Rolling& rolling) {
  if (rolling.looks_ahead) return look_ahead(at, rolling);
  const bool slides = rolling.frame != plan::Frame::All;
  if (slides && !rolling.aggregates.empty()) {
    if (std::optional<Operator> op = refolded_frame(at, rolling)) return std::move(*op);
  }
  Rolling op;
  op.logical = &rolling;
  op.aggregation = aggregate(at, rolling.aggregates,
                             {.slides = slides, .read_often = true, .min_rows = rolling.min_rows});
  add_keys(op.entry, at.logical(), rolling.keys);
  if (slides && !rolling.aggregates.empty()) {
    const operators::FrameFields size{.size = rolling.size,
                                      .is_span = rolling.frame == plan::Frame::Span};
    add_history(op, {size, rolling.closed_left, rolling.closed_right}, op.entry, {});
  }
  op.frame = op.history;
  add_totals(op, op.aggregation);
  op.previous = add_previous(op.logical->previous, op.entry);
  add_lifetime(op, lifetime_of(rolling), !rolling.expire);
  add_key_marks(at, op);
  const state::Layout& totals = op.aggregation.layout();
  op.is_in_registers = at.options.optimize && rolling.keys.empty() && !rolling.expire &&
                       !op.history && !totals.owns_memory() && totals.size() != 0 &&
                       totals.size() <= kMostBytesInRegisters;
  return op;
}

Operator lower_stage(Lowering& at, const plan::Distinct& distinct) {
  Distinct op;
  add_keys(op.entry, at.logical(), distinct.keys);
  add_lifetime(op, distinct.within);
  return op;
}

}  // namespace flowjit::lower
