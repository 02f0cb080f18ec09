#include "compiler/codegen/state/aggregation.h"

#include <algorithm>

namespace flowjit::codegen {
namespace {

using lower::Accumulator;

const lower::Aggregation& aggregation_of(const Site& site) {
  return site.get<lower::Aggregating>().aggregation;
}

bool is_among(const Accumulator& accumulator, lower::Group group, Only only) {
  return accumulator.group == group &&
         (only == Only::All || accumulator.restored == Accumulator::Restored::Rebuilt);
}

// Calls `update` for each accumulator of the group that takes the row.
void for_each_taker(const Site& site, lower::Group group, Only only, const Contribution& row,
                    const std::function<void(const Accumulator&, const Operands&)>& update) {
  for (size_t index = 0; index < row.operands.size(); ++index) {
    std::vector<const Accumulator*> takers;
    const Operands& operands = row.operands[index];
    for (const auto& each : aggregation_of(site).accumulators) {
      if (!is_among(*each, group, only) || each->operands != index) continue;
      if (each->takes_every_row) {
        update(*each, operands);
      } else {
        takers.push_back(each.get());
      }
    }
    // Nulls and filters make a branch hard to predict.
    const bool all_add = std::ranges::all_of(takers, &Accumulator::can_take_zero);
    site.code().when(all_add ? site.code().bit(true) : operands.taken, [&] {
      for (const Accumulator* each : takers) update(*each, operands);
    });
  }
}

void widen_gaps(const Site& site, ir::Value totals,
                const std::function<ir::Value(const state::Field&)>& by) {
  for (const auto& each : aggregation_of(site).accumulators) {
    if (each->gap.exists())
      store_raw(totals, each->gap, load_raw(totals, each->gap) | by(each->gap));
  }
}

Scalar read_aggregate(const Site& site, const Totals& totals, const lower::Reading& reading,
                      ir::Value rows) {
  const int64_t min_rows = aggregation_of(site).min_rows;
  Readout readout{{site, totals[static_cast<size_t>(reading.accumulator->group)]},
                  *reading.aggregate,
                  {},
                  site.code().bit(false)};
  if (reading.count != nullptr) {
    readout.count = load_raw(totals[0], *reading.count->fields[0]);
    readout.is_null = readout.count < std::max<int64_t>(min_rows, 1);
  }
  if (reading.others != nullptr) {
    const ir::Value others = load_raw(totals[0], *reading.others->fields[0]);
    const ir::Value counted = reading.others->kind == lower::AccumulatorKind::CountNull
                                  ? rows - others
                                  : readout.count + others;
    readout.is_null = readout.count.is_zero() | (counted < min_rows);
  }
  for (const Accumulator* read : {reading.accumulator, reading.count}) {
    if (read != nullptr && read->gap.exists())
      readout.is_null = readout.is_null | differ(load_raw(totals[0], read->gap), 0);
  }
  Scalar result = reading.accumulator->result(readout);
  result.null = result.null | readout.is_null;
  return result;
}

}  // namespace

Operands evaluate_operands(const Scope& scope, const lower::Operands& planned) {
  ir::Function& code = scope.site.code();
  Operands operands{planned.filter ? evaluate(scope, *planned.filter).holds() : code.bit(true)};
  operands.passes = operands.taken;
  const auto if_it_passes = [&](const plan::Expr& expr) {
    if (!planned.filter) return evaluate(scope, expr);
    const ScalarVariable value(code, expr.type);
    code.when(operands.passes, [&] { value.set(evaluate(scope, expr)); });
    return value.get();
  };
  for (const plan::ExprPtr& argument : planned.arguments) {
    operands.values.push_back(if_it_passes(*argument));
    operands.taken = operands.taken & !operands.values.back().null;
    operands.values.back().null = code.bit(false);
  }
  for (const plan::ExprPtr& error : planned.rounding_errors) {
    operands.errors.push_back(if_it_passes(*error).value);
  }
  return operands;
}

Contribution evaluate_contribution(const Site& site, const Row& row) {
  Contribution contribution{.time = row.time};
  for (const lower::Operands& operands : aggregation_of(site).operands) {
    contribution.operands.push_back(evaluate_operands({site, &row}, operands));
  }
  return contribution;
}

void accumulate(const Site& site, lower::Group group, ir::Value totals, const Contribution& row,
                Only only) {
  for_each_taker(site, group, only, row,
                 [&](const Accumulator& accumulator, const Operands& operands) {
                   accumulator.add({{site, totals}, operands, row});
                 });
  const int64_t unknown_until = aggregation_of(site).unknown_until;
  if (unknown_until == kBeforeAll || group != lower::Group::Mergeable || only != Only::All) return;
  widen_gaps(site, totals,
             [&](const state::Field&) { return (row.time <= unknown_until).to(ir::Kind::Byte); });
}

ir::Value is_worth_holding(const Site& site, ir::Value totals, const Contribution& row) {
  const Accumulator* const extreme = aggregation_of(site).extreme;
  if (extreme == nullptr) return site.code().bit(true);
  const Operands& operands = row.operands[extreme->operands];
  const ir::Variable is_extreme = site.code().variable(site.code().bit(false));
  site.code().when(operands.taken, [&] {
    is_extreme.set(is_equal(operands.values[0], load(totals, *extreme->fields[0])));
  });
  return is_extreme.get();
}

void undo(const Site& site, ir::Value totals, const Contribution& row) {
  for_each_taker(site, lower::Group::Undoable, Only::All, row,
                 [&](const Accumulator& accumulator, const Operands& operands) {
                   site.call(primitives::uncollect, load_raw(totals, *accumulator.fields[0]),
                             spill_datum(operands.values[0]));
                 });
}

void merge_totals(const Site& site, ir::Value target, ir::Value source, Only only) {
  const lower::Aggregation& aggregation = aggregation_of(site);
  for (const auto& each : aggregation.accumulators) {
    if (is_among(*each, lower::Group::Mergeable, only))
      each->merge({{site, target}, {site, source}});
  }
  if (only != Only::All) return;
  widen_gaps(site, target, [&](const state::Field& gap) { return load_raw(source, gap); });
  if (aggregation.rows.exists()) {
    site.call(primitives::absorb, address_of(target, aggregation.rows),
              address_of(source, aggregation.rows));
  }
}

std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows) {
  std::vector<Scalar> values;
  for (const lower::Reading& reading : aggregation_of(site).readings) {
    values.push_back(read_aggregate(site, totals, reading, rows));
  }
  return values;
}

ir::Value holds_flushed_row(const Site& site, ir::Value totals) {
  const Accumulator* const flushed = aggregation_of(site).flushed;
  return flushed == nullptr ? site.code().bit(false) : load(totals, *flushed->fields[0]).holds();
}

}  // namespace flowjit::codegen
