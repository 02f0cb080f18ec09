#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "compiler/lower/stage_lowering.h"

namespace flowjit::lower {
namespace {

using operators::BlockSpec;
using Scan = BlockSpec::Scan;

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

std::optional<BlockSpec::Series> series_of(const Accumulator& accumulator, const Intake& intake,
                                           const plan::Input& input) {
  if (intake.filter || intake.arguments.size() > 1) return {};
  if (intake.arguments.empty()) {
    if (accumulator.kind != AccumulatorKind::Count) return {};
    return BlockSpec::Series{Scan::Count};
  }
  const plan::Expr& argument = *intake.arguments[0];
  const std::optional<Scan> scan = scan_of(accumulator.kind, argument.type);
  if (!scan || argument.kind != plan::ExprKind::Column) return {};
  const auto column = std::ranges::find(input.columns, argument.index, &plan::InputColumn::column);
  return BlockSpec::Series{*scan, static_cast<size_t>(column - input.columns.begin())};
}

}  // namespace

bool lower_in_blocks(PhysicalPlan& plan, size_t index, const plan::Rolling& rolling) {
  // Every row of the input must get here, since the columns are scanned before the loop runs.
  const auto input =
      std::ranges::find_if(plan.machine.inputs, [&](const operators::InputSpec& each) {
        const std::vector<Reader>& readers = plan.stages[each.source].port().readers;
        return readers.size() == 1 && readers[0].stage == index;
      });
  PhysicalStage& stage = plan.stages[index];
  if (!plan.optimized || input == plan.machine.inputs.end() || !rolling.keys.empty() ||
      rolling.frame != plan::Frame::Rows || rolling.closed_left || !rolling.closed_right ||
      rolling.expire || !rolling.previous.empty() || rolling.aggregates.empty()) {
    return false;
  }
  Aggregation aggregation = plan_aggregation(
      rolling.aggregates, *plan.logical,
      {.slides = true, .read_often = true, .counts_all = true, .min_rows = rolling.min_rows});
  const plan::Input& columns = plan.logical->inputs[input - plan.machine.inputs.begin()];
  BlockSpec spec{.size = rolling.size};
  for (const Accumulator& accumulator : aggregation.accumulators) {
    const auto series = series_of(accumulator, aggregation.intakes[accumulator.intake], columns);
    if (!series) return false;
    spec.series.push_back(*series);
  }
  stage.aggregation = std::move(aggregation);
  stage.choices.emplace_back("blocks: whole columns are scanned for prefixes and suffixes");
  plan.machine.stages[index].state = std::move(spec);
  input->blocks = index;
  return true;
}

}  // namespace flowjit::lower
