#include <utility>
#include <vector>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/history.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/rebuild.h"

namespace flowjit::codegen {
namespace {

// Drops the row if its key is another thread's.
ir::Value find_entry(const Site& site, const lower::Rolling& op, const Row& row) {
  const plan::Rolling& rolling = *op.logical;
  const KeyProbe probe(site, op.entry, rolling.keys, row);
  site.code().jump_if(!take_turn(site, op.entry, [&] { return probe.spill(); }), row.dropped);
  const ir::Value entry = probe.find(
      site.table(), [&] { return site.call(primitives::insert_entry, probe.spill(), row.time); });
  if (!op.latest.exists()) return entry;
  // Rows that waited together arrive before the timer that would have come between them.
  if (rolling.expire) {
    site.code().when(
        row.time - *rolling.expire >= load_raw(entry, op.latest),
        [&] { site.call(primitives::forget_entry, entry, row.time); }, ir::Odds::Rare);
  }
  store_raw(entry, op.latest, max(load_raw(entry, op.latest), row.time));
  return entry;
}

// Returns the value from `rows_back` rows ago, and keeps this row's.
Scalar exchange_previous(const Site& site, ir::Value entry, const lower::Rolling::Previous& values,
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

std::vector<Scalar> roll(const Site& site, const lower::Rolling& op, ir::Value entry,
                         Contribution row) {
  if (op.history) {
    const HistoryView history(site, entry);
    history.take(std::move(row));
    return history.summarize().aggregates;
  }
  const ir::Value totals = entry.at(op.totals);
  if (op.aggregation.needs_arrival()) {
    row.arrival = increment(site.cursor(&Cursor::arrivals));
  }
  if (op.logical->closed_right) accumulate(site, lower::Group::Mergeable, totals, row);
  std::vector<Scalar> aggregates = read_aggregates(site, {totals});
  if (!op.logical->closed_right) accumulate(site, lower::Group::Mergeable, totals, row);
  return aggregates;
}

std::vector<Scalar> read_block_totals(const Site& site, const lower::Aggregation& aggregation) {
  const LoopState& loop = site.unit().loop;
  const ir::Value totals = site.code().memory(aggregation.layout().size());
  for (size_t index = 0; index < aggregation.accumulators.size(); ++index) {
    const state::Field& field = *aggregation.accumulators[index]->fields[0];
    state::Field element = field;
    element.offset = 0;
    const ir::Value address =
        loop.block_totals[index].at(loop.rows_done * state::size_of(field.storage));
    store(site, totals, field, present(field.type, load_raw(address, element)));
  }
  return read_aggregates(site, {totals});
}

void give_results(const Site& site, const plan::Rolling& rolling, Row row,
                  const std::vector<Scalar>& aggregates, const std::vector<Scalar>& previous) {
  const auto leaf = [&](const plan::Expr& expr) {
    return (expr.kind == plan::ExprKind::Previous ? previous : aggregates)[expr.index];
  };
  define({site, &row, leaf}, rolling.results, row);
  give(site, std::move(row));
}

}  // namespace

void take(const Site& site, const lower::Rolling& op, Row row, size_t /*side*/) {
  const plan::Rolling& rolling = *op.logical;
  Contribution contribution = evaluate_contribution(site, row);
  std::vector<Scalar> previous;
  for (const plan::Previous& each : rolling.previous)
    previous.push_back(evaluate({site, &row}, *each.value));
  if (!commit(site, row)) return;

  const ir::Value entry = find_entry(site, op, row);
  for (size_t index = 0; index < previous.size(); ++index) {
    previous[index] = exchange_previous(site, entry, op.previous[index],
                                        rolling.previous[index].rows_back, previous[index]);
  }
  const std::vector<Scalar> aggregates = roll(site, op, entry, std::move(contribution));
  give_results(site, rolling, std::move(row), aggregates, previous);
}

void take(const Site& site, const lower::Blocks& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  give_results(site, *op.logical, std::move(row), read_block_totals(site, op.aggregation), {});
}

void define_hooks(Unit& unit, const lower::Rolling& op) { define_rebuild_hook(unit, op); }

}  // namespace flowjit::codegen
