#include "compiler/codegen/state/aggregation.h"

#include <algorithm>

namespace flowjit::codegen {
namespace {

using lower::Accumulator;

const lower::Aggregation& aggregation_of(const Site& site) {
  return site.get<lower::Aggregating>().aggregation;
}

// How far a lane of a widened field lies from where the plain field would.
ir::Value lane_shift(const state::Field& field, ir::Value lane) {
  return lane * size_of(field.storage) + field.offset * (ir::kLanes - 1);
}

bool is_among(const Accumulator& accumulator, lower::Group group, Only only) {
  using enum lower::AccumulatorKind;
  if (accumulator.group != group) return false;
  switch (only) {
    case Only::Rebuilt:
      return accumulator.restored == Accumulator::Restored::Rebuilt;
    case Only::Uncollected:
      return accumulator.kind != Collection;
    case Only::Uncounted:
      return !accumulator.is_count();
    case Only::Exact:
    case Only::Inexact:
      return accumulator.is_exact() == (only == Only::Exact);
    default:
      return true;
  }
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
    if (operands.taken.constant() == 0) continue;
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
  Readout readout{{totals[static_cast<size_t>(reading.accumulator->group)], site},
                  *reading.aggregate,
                  {},
                  site.code().bit(false)};
  if (reading.count != nullptr) {
    readout.count = totals[0][*reading.count->fields[0]];
    readout.is_null = readout.count < std::max<int64_t>(min_rows, 1);
  }
  if (reading.others != nullptr) {
    const ir::Value others = totals[0][*reading.others->fields[0]];
    const ir::Value counted = reading.others->kind == lower::AccumulatorKind::CountNull
                                  ? rows - others
                                  : readout.count + others;
    readout.is_null = readout.count.is_zero() | (counted < min_rows);
  }
  for (const Accumulator* read : {reading.accumulator, reading.count}) {
    if (read != nullptr && read->gap.exists())
      readout.is_null = readout.is_null | differ(totals[0][read->gap], 0);
  }
  Scalar result = reading.accumulator->result(readout);
  result.null = result.null | readout.is_null;
  return result;
}

}  // namespace

ir::Value Place::operator[](const state::Field& field) const {
  if (is_wide) return totals.at(field.offset * ir::kLanes).load_wide(stored_kind(field));
  return load_raw(lane.exists() ? totals.at(lane_shift(field, lane)) : totals, field);
}

void Place::set(const state::Field& field, ir::Value value) const {
  if (is_wide)
    return totals.at(field.offset * ir::kLanes).store(value.to(stored_kind(field)).widened());
  store_raw(lane.exists() ? totals.at(lane_shift(field, lane)) : totals, field, value);
}

Place new_totals(const Site& site, bool is_wide) {
  const size_t size = aggregation_of(site).layout().size();
  const Place totals = is_wide ? Place::in_lanes(site.code().memory(size * ir::kLanes), {})
                               : Place(site.code().memory(size));
  blank_totals(site, totals);
  return totals;
}

void blank_totals(const Site& site, Place totals) {
  ir::Function& code = site.code();
  if (!totals.is_wide && !totals.lane.exists()) {
    return initialize(site, totals.totals, aggregation_of(site).layout());
  }
  for (const state::Field& field : aggregation_of(site).layout().fields()) {
    totals.set(field, field.initial.is_null() ? code.number(stored_kind(field), 0)
                                              : literal(code, field.initial).value);
  }
}

void copy_totals(const Site& site, Place target, Place source) {
  for (const state::Field& field : aggregation_of(site).layout().fields()) {
    target.set(field, source[field]);
    if (!field.nullable) continue;
    target.totals.at(field.null_offset)
        .store(source.totals.at(field.null_offset).load(ir::Kind::Byte));
  }
}

ir::Value unless_rare(const Site& site, ir::Value condition, ir::Value usual,
                      const std::function<ir::Value()>& rare) {
  if (site.unit().loop.wide != nullptr) {
    site.rarely(condition, {});
    return usual;
  }
  const ir::Variable value = site.code().variable(usual);
  site.rarely(condition, [&] { value.set(rare()); });
  return value.get();
}

ir::Value exact_mean(const Site& site, ir::Value sum, ir::Value count, int scale) {
  const ir::Value words = site.code().memory(3 * sizeof(int64_t));
  words.store(sum.to(ir::Kind::ThreeWords));
  return site.call(primitives::exact_mean, words, count, site.code().word(scale));
}

ir::Value fate_of(const lower::Operands& fields, const Operands& operands) {
  const ir::Value fate = operands.taken.to(ir::Kind::Byte);
  if (!fields.filter) return fate;
  return (operands.passes & !operands.taken)
      .select(fate.like(static_cast<int>(lower::Fate::Null)), fate);
}

Operands operands_of_fate(ir::Value fate) {
  return {equal(fate, static_cast<int>(lower::Fate::Taken)),
          differ(fate, static_cast<int>(lower::Fate::Skipped))};
}

void store_operands(const lower::Operands& fields, const Operands& operands,
                    const std::function<void(const state::Field&, ir::Value)>& store) {
  const auto store_if_taken = [&](const state::Field& field, ir::Value value) {
    store(field, operands.taken.select(value, value.like(0)).to(stored_kind(field)));
  };
  store(fields.taken, fate_of(fields, operands));
  for (size_t index = 0; index < fields.values.size(); ++index) {
    store_if_taken(fields.values[index], operands.values[index].value);
  }
  for (size_t index = 0; index < fields.errors.size(); ++index) {
    store_if_taken(fields.errors[index], operands.errors[index]);
  }
}

Operands load_operands(const lower::Operands& fields,
                       const std::function<ir::Value(const state::Field&)>& load) {
  Operands operands = operands_of_fate(load(fields.taken));
  for (const state::Field& field : fields.values) {
    operands.values.push_back(present(field.type, load(field).to(kind_of(field.type))));
  }
  for (const state::Field& field : fields.errors) operands.errors.push_back(load(field));
  return operands;
}

void store_operands(const Site& site, ir::Value item, const lower::Operands& fields,
                    const Operands& operands) {
  store_raw(item, fields.taken, fate_of(fields, operands));
  for (size_t value = 0; value < fields.values.size(); ++value) {
    store(site, item, fields.values[value], operands.values[value]);
  }
  for (size_t error = 0; error < fields.errors.size(); ++error) {
    store_raw(item, fields.errors[error], operands.errors[error]);
  }
}

void store_contribution(const Site& site, ir::Value item, const Contribution& row) {
  for (size_t index = 0; index < row.operands.size(); ++index) {
    store_operands(site, item, aggregation_of(site).operands[index], row.operands[index]);
  }
}

std::vector<Operands> load_contribution(const Site& site, ir::Value item) {
  std::vector<Operands> all;
  for (const lower::Operands& fields : aggregation_of(site).operands) {
    Operands& operands = all.emplace_back(operands_of_fate(load_raw(item, fields.taken)));
    for (const state::Field& field : fields.errors)
      operands.errors.push_back(load_raw(item, field));
    for (const state::Field& field : fields.values) operands.values.push_back(load(item, field));
  }
  return all;
}

Operands evaluate_operands(const Scope& scope, const lower::Operands& planned, ir::Value only_if) {
  ir::Function& code = scope.site.code();
  Operands operands{only_if.exists() ? only_if : code.bit(true)};
  if (planned.filter && only_if.exists()) {
    const ir::Variable passes = code.variable(code.bit(false));
    code.when(only_if, [&] { passes.set(evaluate(scope, *planned.filter).holds()); });
    operands.taken = passes.get();
  } else if (planned.filter) {
    operands.taken = evaluate(scope, *planned.filter).holds();
  }
  operands.passes = operands.taken;
  const auto if_it_passes = [&](const plan::Expr& expr) {
    const bool is_plain = expr.kind == plan::ExprKind::Column && only_if.exists();
    if (is_plain || (!planned.filter && !only_if.exists())) return evaluate(scope, expr);
    if (scope.site.unit().loop.wide != nullptr) return evaluate_in(scope, operands.passes, expr);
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

void accumulate(const Site& site, lower::Group group, Place totals, const Contribution& row,
                Only only) {
  for_each_taker(site, group, only, row,
                 [&](const Accumulator& accumulator, const Operands& operands) {
                   accumulator.add({{totals, site}, operands, row});
                 });
  const int64_t unknown_until = aggregation_of(site).unknown_until;
  if (unknown_until == kBeforeAll || group != lower::Group::Mergeable ||
      (only != Only::All && only != Only::Exact))
    return;
  widen_gaps(site, totals.totals,
             [&](const state::Field&) { return (row.time <= unknown_until).to(ir::Kind::Byte); });
}

ir::Value is_worth_holding(const Site& site, ir::Value totals, Row row) {
  const lower::Aggregation& aggregation = aggregation_of(site);
  ir::Value clears = site.code().bit(true);
  for (const lower::RisingBar& bar : aggregation.bars) {
    const Scalar& extreme = row.columns[bar.column] =
        load(totals, *aggregation.readings[bar.aggregate].accumulator->fields[0]);
    clears = clears & ((bar.is_on_operand ? site.code().bit(false) : extreme.null) |
                       evaluate({site, &row}, *bar.condition).holds());
  }
  return clears;
}

void undo(const Site& site, ir::Value totals, const Contribution& row) {
  for_each_taker(site, lower::Group::Undoable, Only::All, row,
                 [&](const Accumulator& accumulator, const Operands& operands) {
                   site.call(primitives::uncollect, load_raw(totals, *accumulator.fields[0]),
                             spill_datum(operands.values[0]));
                 });
}

void merge_totals(const Site& site, Place target, Place source, Only only) {
  const lower::Aggregation& aggregation = aggregation_of(site);
  for (const auto& each : aggregation.accumulators) {
    if (is_among(*each, lower::Group::Mergeable, only))
      each->merge({{target, site}, {source, site}});
  }
  if (only == Only::Rebuilt) return;
  widen_gaps(site, target.totals, [&](const state::Field& gap) { return source[gap]; });
  if (aggregation.rows.exists() && only == Only::All) {
    site.call(primitives::absorb, address_of(target.totals, aggregation.rows),
              address_of(source.totals, aggregation.rows));
  }
}

std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows) {
  std::vector<Scalar> values;
  for (const lower::Reading& reading : aggregation_of(site).readings) {
    values.push_back(read_aggregate(site, totals, reading, rows));
  }
  return values;
}

Scalar read_aggregate(const Site& site, Place totals, size_t index) {
  return read_aggregate(site, {totals}, aggregation_of(site).readings[index], {});
}

ir::Value holds_flushed_row(const Site& site, ir::Value totals) {
  const Accumulator* const flushed = aggregation_of(site).flushed;
  return flushed == nullptr ? site.code().bit(false) : load(totals, *flushed->fields[0]).holds();
}

}  // namespace flowjit::codegen
