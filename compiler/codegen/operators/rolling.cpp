#include <utility>
#include <vector>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/history.h"
#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {
namespace {

// Drops the row if its key is another thread's.
ir::Value find_entry(const Site& site, const plan::Rolling& rolling, const Row& row) {
  const operators::Entry& spec = site.spec<operators::KeyedSpec>()->entry;
  const KeyProbe probe(site, spec.layout, rolling.keys, row);
  site.code().jump_if(!take_turn(site, spec.layout, [&] { return probe.spill(); }), row.dropped);
  const ir::Value entry = probe.find(
      site.table(), [&] { return site.call(primitives::insert_entry, probe.spill(), row.time); });
  if (!spec.latest.exists()) return entry;
  // Rows that waited together arrive before the timer that would have come between them.
  if (rolling.expire) {
    site.code().when(
        row.time - *rolling.expire >= load_raw(entry, spec.latest),
        [&] { site.call(primitives::forget_entry, entry, row.time); }, ir::Odds::Rare);
  }
  store_raw(entry, spec.latest, max(load_raw(entry, spec.latest), row.time));
  return entry;
}

// Returns the value from `rows_back` rows ago, and keeps this row's.
Scalar exchange_previous(const Site& site, ir::Value entry, const lower::PreviousValues& values,
                         int64_t rows_back, const Scalar& current) {
  const RingView ring(site, entry, values.ring);
  const ScalarVariable previous(site.code(), current.type);
  site.code().when(
      equal(ring.tail() - ring.head(), rows_back),
      [&] {
        previous.set(detach(site, load(ring.at(ring.head()), values.value)));
        ring.pop();
      },
      ir::Odds::Usual);
  store(site, ring.push(), values.value, current);
  return previous.get();
}

std::vector<Scalar> roll(const Site& site, const plan::Rolling& rolling, ir::Value entry,
                         Contribution row) {
  if (site.stage().history) {
    const HistoryView history(site, entry);
    history.take(std::move(row));
    return history.summarize().aggregates;
  }
  const ir::Value totals = entry.at(site.stage().totals);
  if (site.stage().aggregation.needs_arrival()) {
    row.arrival = increment(site.cursor(offsetof(operators::Cursor, arrivals)));
  }
  if (rolling.closed_right) accumulate(site, lower::Group::Mergeable, totals, row);
  std::vector<Scalar> aggregates = read_aggregates(site, {totals});
  if (!rolling.closed_right) accumulate(site, lower::Group::Mergeable, totals, row);
  return aggregates;
}

std::vector<Scalar> read_block_totals(const Site& site) {
  const lower::Aggregation& aggregation = site.stage().aggregation;
  const LoopState& loop = site.unit().loop;
  const ir::Value totals = site.code().memory(aggregation.layout().size());
  for (size_t index = 0; index < aggregation.accumulators.size(); ++index) {
    const state::Field& field = aggregation.accumulators[index].fields[0];
    state::Field element = field;
    element.offset = 0;
    const ir::Value address =
        loop.block_totals[index].at(loop.rows_done * state::size_of(field.storage));
    store(site, totals, field, present(field.type, load_raw(address, element)));
  }
  return read_aggregates(site, {totals});
}

}  // namespace

void take_in_rolling(const Site& site, Row row) {
  const plan::Rolling& rolling = *site.as<plan::Rolling>();
  Contribution contribution = evaluate_contribution(site, row);
  std::vector<Scalar> previous;
  previous.reserve(rolling.previous.size());
  for (const plan::Previous& each : rolling.previous) {
    previous.push_back(evaluate({site, &row}, *each.value));
  }
  if (row.pass != Pass::Run) return;
  commit(site, row);

  std::vector<Scalar> aggregates;
  if (site.spec<operators::BlockSpec>() != nullptr) {
    aggregates = read_block_totals(site);
  } else {
    const ir::Value entry = find_entry(site, rolling, row);
    for (size_t index = 0; index < previous.size(); ++index) {
      previous[index] = exchange_previous(site, entry, site.stage().previous[index],
                                          rolling.previous[index].rows_back, previous[index]);
    }
    aggregates = roll(site, rolling, entry, std::move(contribution));
  }
  const auto leaf = [&](const plan::Expr& expr) {
    return (expr.kind == plan::ExprKind::Previous ? previous : aggregates)[expr.index];
  };
  define({site, &row, leaf}, rolling.results, row);
  give(site, std::move(row));
}

}  // namespace flowjit::codegen
