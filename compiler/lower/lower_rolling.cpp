// Frames, and what else rolling shares with windows.

#include <charconv>

#include "compiler/lower/stage_lowering.h"

namespace flowjit::lower {
namespace {

using operators::BlockSpec;
using state::Field;
using state::Layout;
using Scan = BlockSpec::Scan;

// Freeing the history of a quiet key sooner would cost more than it saves.
constexpr int64_t kLeastIdleLifetime = 10'000'000;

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

template <typename Op>
Op frames(Lowering& at, const plan::Rolling& rolling, bool counts_all) {
  const bool slides = rolling.frame != plan::Frame::All;
  Op op;
  op.logical = &rolling;
  op.aggregation = aggregate(at, rolling.aggregates,
                             {.slides = slides,
                              .read_often = true,
                              .counts_all = counts_all,
                              .min_rows = rolling.min_rows});
  add_keys(op.entry, at.logical(), rolling.keys);
  if (slides && !rolling.aggregates.empty()) {
    const operators::FrameFields size{.size = rolling.size,
                                      .is_span = rolling.frame == plan::Frame::Span};
    add_history(op, {size, rolling.closed_left, rolling.closed_right}, op.entry, {});
  }
  op.frame = op.history;
  add_totals(op, op.aggregation);
  return op;
}

std::optional<Scan> scan_of(AccumulatorKind kind, Type type) {
  if (kind == AccumulatorKind::Count) return Scan::Count;
  const bool is_float = type == kFloat;
  if (!is_float && type != kInt && type != kTime && type != kDuration) return {};
  switch (kind) {
    case AccumulatorKind::FloatSum:
      return Scan::FloatSum;
    case AccumulatorKind::ExactSum:
      return Scan::IntSum;
    case AccumulatorKind::Min:
      return is_float ? Scan::FloatMin : Scan::IntMin;
    case AccumulatorKind::Max:
      return is_float ? Scan::FloatMax : Scan::IntMax;
    default:
      return {};
  }
}

std::optional<BlockSpec::Series> series_of(const Accumulator& accumulator,
                                           const Aggregation& aggregation,
                                           const plan::Input& input) {
  const Operands& operands = aggregation.operands[accumulator.operands];
  if (operands.filter || operands.arguments.size() > 1) return {};
  BlockSpec::Series series{.total = *accumulator.fields[0]};
  const auto count = std::ranges::find_if(aggregation.accumulators, [&](const auto& each) {
    return each->kind == AccumulatorKind::Count && each->operands == accumulator.operands;
  });
  series.count = count - aggregation.accumulators.begin();
  if (operands.arguments.empty()) {
    return accumulator.kind == AccumulatorKind::Count ? std::optional(series) : std::nullopt;
  }
  const plan::Expr& argument = *operands.arguments[0];
  const std::optional<Scan> scan = scan_of(accumulator.kind, argument.type);
  if (!scan || argument.kind != plan::ExprKind::Column) return {};
  series.scan = *scan;
  series.column = std::ranges::find(input.columns, argument.index, &plan::InputColumn::column) -
                  input.columns.begin();
  return series;
}

// Nothing if the stage is not of a kind that can work so.
std::optional<Blocks> in_blocks(Lowering& at, const plan::Rolling& rolling) {
  // Every row of the input must get here, since the columns are scanned before the loop runs.
  const PhysicalStage& upstream = at.plan.stages[at.stage->properties.upstream[0]];
  const auto* source = std::get_if<plan::Source>(&upstream.logical->operation);
  if (!at.options.optimize || source == nullptr || upstream.port().readers.size() != 1 ||
      !rolling.keys.empty() || rolling.frame != plan::Frame::Rows || rolling.closed_left ||
      !rolling.closed_right || rolling.expire || !rolling.previous.empty() ||
      rolling.aggregates.empty()) {
    return {};
  }
  auto op = frames<Blocks>(at, rolling, /*counts_all=*/true);
  for (const auto& accumulator : op.aggregation.accumulators) {
    const auto series = series_of(*accumulator, op.aggregation, at.logical().inputs[source->input]);
    if (!series || accumulator->restored != Accumulator::Restored::Whole) return {};
    op.series.push_back(*series);
  }
  at.plan.machine.inputs[source->input].blocks = at.stage - at.plan.stages.data();
  return op;
}

}  // namespace

Aggregation aggregate(Lowering& at, std::span<const plan::Aggregate> aggregates,
                      AggregationOptions options) {
  options.make = at.options.make_accumulator;
  options.share = at.options.optimize;
  options.saved = at.saved;
  options.unknown_until = at.unknown_until;
  for (const std::string& text :
       at.saved != nullptr ? at.saved->list("unknown until") : snapshot::Texts()) {
    int64_t time = kBeforeAll;
    std::from_chars(text.data(), text.data() + text.size(), time);
    if (time <= at.saved->number("watermark")) continue;
    options.unknown_until =
        std::max(options.unknown_until, at.options.resumed->conversion.time(time));
  }
  Aggregation aggregation = plan_aggregation(aggregates, options);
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

Field latest_field() {
  Field field = word_field("latest", kTime);
  field.initial = Value(kTime, Datum::of_int(kBeforeAll));
  return field;
}

void add_lifetime(operators::KeyedSpec& spec, std::optional<int64_t> lifetime) {
  if (!lifetime) return;
  spec.lifetime = lifetime;
  spec.serial = spec.entry.add(derived_field("serial"));
  spec.latest = spec.entry.add(latest_field());
}

Operator lower_stage(Lowering& at, const plan::Rolling& rolling) {
  if (std::optional<Blocks> blocks = in_blocks(at, rolling)) return std::move(*blocks);
  auto op = frames<Rolling>(at, rolling, /*counts_all=*/false);
  for (const plan::Previous& previous : rolling.previous) {
    Layout item;
    const Field value = item.add(Field::of("value", previous.value->type));
    std::vector<std::string> labels;
    for (const plan::Label& label : previous.labels) labels.push_back(label.operands);
    op.previous.push_back(
        {op.entry.add(labelled(ring_field("previous", std::move(item)), labels)), value});
  }
  const bool empties =
      rolling.frame == plan::Frame::Span && rolling.previous.empty() && !rolling.keys.empty();
  add_lifetime(op, rolling.expire || !empties ? rolling.expire
                                              : std::max(rolling.size + 1, kLeastIdleLifetime));
  return op;
}

Operator lower_stage(Lowering& at, const plan::Distinct& distinct) {
  Distinct op;
  add_keys(op.entry, at.logical(), distinct.keys);
  add_lifetime(op, distinct.within);
  return op;
}

}  // namespace flowjit::lower
