#include <utility>
#include <vector>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/frame_view.h"
#include "compiler/codegen/state/history.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/lane_scan.h"
#include "compiler/codegen/state/rebuild.h"
#include "compiler/codegen/state/running_scan.h"

namespace flowjit::codegen {
namespace {

ir::Value find_entry(const Site& site, const plan::Rolling& rolling, const Row& row) {
  const auto& op = site.get<operators::KeyedSpec>();
  const ir::Value entry = find_rolling_entry(site, row);
  if (!op.latest.exists()) return entry;
  // Rows that waited together arrive before the timer that would have come between them.
  if (rolling.expire) {
    site.code().when(
        row.time - *rolling.expire >= load_raw(entry, op.latest),
        [&] { site.call(primitives::forget_entry, entry, row.time); }, ir::Odds::Rare);
  }
  store_raw(entry, op.latest, op.by_key ? row.time : max(load_raw(entry, op.latest), row.time));
  return entry;
}

const LoopState::Totals* totals_in_loop(const Site& site) {
  const auto found = site.unit().loop.totals.find(site.index());
  return found != site.unit().loop.totals.end() ? &found->second : nullptr;
}

ir::Value find_or_recall_entry(const Site& site, const lower::Rolling& op, const Row& row) {
  const LoopState::Totals* const kept = totals_in_loop(site);
  if (kept == nullptr) return find_entry(site, *op.logical, row);
  site.rarely(kept->entry.get().is_zero(), [&] {
    const ir::Value entry = find_entry(site, *op.logical, row);
    copy_totals(site, kept->copy, entry.at(op.totals));
    kept->entry.set(entry);
  });
  return kept->entry.get();
}

// Returns the value from `rows_back` rows ago, and keeps this row's.
Scalar exchange_previous(const Site& site, ir::Value entry, const lower::PreviousValues& values,
                         int64_t rows_back, const Scalar& current) {
  const RingView ring(site, entry, values.ring);
  const ScalarVariable previous(site.code(), current.type);
  site.code().when(
      equal(ring.size(), rows_back),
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
  const LoopState::Totals* const kept = totals_in_loop(site);
  const ir::Value totals = kept != nullptr ? kept->copy : entry.at(op.totals);
  if (op.aggregation.needs_arrival()) {
    row.arrival = increment(site.cursor(&Cursor::arrivals));
  }
  std::vector<Scalar> aggregates = take_running(site, totals, row);
  if (kept != nullptr) copy_totals(site, entry.at(op.totals), totals);
  return aggregates;
}

// `slide` gives the aggregates, from the entry that `entry_of` gives.
void take_row(const Site& site, const lower::RollingStage& op, Row row,
              const std::function<ir::Value(Row&)>& entry_of,
              const std::function<std::vector<Scalar>(ir::Value, Contribution)>& slide) {
  const plan::Rolling& rolling = *op.logical;
  Contribution contribution = evaluate_contribution(site, row);
  std::vector<Scalar> previous;
  for (const plan::Previous& each : rolling.previous)
    previous.push_back(evaluate({site, &row}, *each.value));
  if (!commit(site, row)) return;

  const ir::Value entry = entry_of(row);
  for (size_t index = 0; index < previous.size(); ++index) {
    previous[index] = exchange_previous(site, entry, op.previous[index],
                                        rolling.previous[index].rows_back, previous[index]);
  }
  define_rolling_results(site, row, slide(entry, std::move(contribution)), previous);
  give(site, std::move(row));
}

void take_in_frame(const Site& site, const lower::Framing& op, Row row,
                   const std::function<ir::Value(Row&)>& entry_of) {
  take_row(site, op, std::move(row), entry_of, [&](ir::Value entry, Contribution taken) {
    return FrameView(site, entry).take(std::move(taken));
  });
}

void define_frame_hook(Unit& unit, const operators::OperatorSpec& op,
                       const operators::SharedFrame& frame) {
  define_hook(unit, op, frame.rebuild_frame, "rebuild",
              [](const Site& site, ir::Value entry, ir::Value head, ir::Value split) {
                FrameView(site, entry).rebuild(head, split);
              });
}

LaneScan scan_of_next_row(const Site& site) {
  return {site, site.cursor(&Cursor::arrivals).load() & (ir::kLanes - 1)};
}

// Of the row whose operands are in place. It leaves the frame's totals in LaneState::total.
void slide_one_lane(const Site& site) {
  site.call_timeless("slide", {}, [](const Site& inside) {
    LaneScan scan = scan_of_next_row(inside);
    const Place total = scan.slide(scan.stored_row());
    copy_totals(inside, scan.member(offsetof(operators::LaneState, total)).load(ir::Kind::Pointer),
                total);
    scan.commit();
  });
}

}  // namespace

ir::Value find_rolling_entry(const Site& site, const Row& row) {
  const auto& op = site.get<operators::KeyedSpec>();
  const KeyProbe probe(site, op.entry, site.stage().keys(), row);
  const auto drop_if = [&](ir::Value is_late) {
    site.rarely(is_late, [&] { drop_late(site, row, site.watermark()); });
  };
  const ir::Value entry = probe.find(site.table(), [&] {
    const ir::Value added = site.call(primitives::insert_entry, probe.spill(), row.time);
    if (op.by_key) drop_if(added.is_zero());
    return added;
  });
  if (op.by_key) drop_if(row.time < load_raw(entry, op.horizon.exists() ? op.horizon : op.latest));
  return entry;
}

void define_rolling_results(const Site& site, Row& row, std::span<const Scalar> aggregates,
                            std::span<const Scalar> previous) {
  const auto leaf = [&](const plan::Expr& expr) {
    return (expr.kind == plan::ExprKind::Previous ? previous : aggregates)[expr.index];
  };
  define({site, &row, leaf}, site.get<lower::RollingStage>().logical->results, row);
}

void take(const Site& site, const lower::Rolling& op, Row row, size_t /*side*/) {
  take_row(
      site, op, std::move(row),
      [&](const Row& taken) { return find_or_recall_entry(site, op, taken); },
      [&](ir::Value entry, Contribution taken) { return roll(site, op, entry, std::move(taken)); });
}

void take(const Site& site, const lower::FrameRows& op, Row row, size_t /*side*/) {
  take_in_frame(site, op, std::move(row), [&](Row& taken) {
    taken.frame_entry = find_entry(site, *op.logical, taken);
    FrameView(site, taken.frame_entry).append_row(taken.time);
    return taken.frame_entry;
  });
}

void take(const Site& site, const lower::LaterFrame& op, Row row, size_t /*side*/) {
  take_in_frame(site, op, std::move(row), [](const Row& taken) { return taken.frame_entry; });
}

void take(const Site& site, const lower::Lanes& op, Row row, size_t /*side*/) {
  take_row(
      site, op, std::move(row), [](const Row& /*taken*/) { return ir::Value(); },
      [&](ir::Value /*entry*/, const Contribution& taken) {
        const LaneScan scan = scan_of_next_row(site);
        site.rarely(scan.lacks_room(), [&] { site.call(primitives::grow_lanes); });
        scan.store_row(taken);
        const ir::Value rows = scan.rows();
        slide_one_lane(site);
        return read_aggregates(
            site, {scan.member(offsetof(operators::LaneState, total)).load(ir::Kind::Pointer)},
            rows);
      });
}

void define_hooks(Unit& unit, const lower::Rolling& op) { define_rebuild_hook(unit, op); }
void define_hooks(Unit& unit, const lower::FrameRows& op) { define_frame_hook(unit, op, op); }
void define_hooks(Unit& unit, const lower::LaterFrame& op) { define_frame_hook(unit, op, op); }
void define_hooks(Unit& unit, const lower::Lanes& op) {
  define_hook(unit, op, op.replay, "replay", slide_one_lane);
}

}  // namespace flowjit::codegen
