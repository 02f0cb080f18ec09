// Backward `asof` and the window join, which take both sides in one order.

#include <utility>

#include "compiler/codegen/operators/pairs.h"
#include "compiler/codegen/state/history.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/rebuild.h"
#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {
namespace {

using ir::Odds;
using operators::AsofSpec;

void admit(const Site& site, const Row& right) {
  const AsofSpec& spec = site.get<AsofSpec>();
  const KeyProbe probe(site, spec.entry, site.get<lower::Joining>().logical->right_keys, right);
  site.code().jump_if(probe.has_null(), right.dropped);
  drop_if_it_can_meet_none(site, right);
  const ir::Value entry = probe.find_or_insert(site.table());
  const ir::Value latest = load_raw(entry, spec.latest);
  store_raw(entry, spec.latest, max(latest, right.time));
  if (spec.history.exists()) {
    store_row(site, site.call(primitives::add_to_history, entry, right.time),
              site.get<lower::AsofJoin>().partner, right);
    return;
  }
  site.code().jump_if(right.time < latest, right.dropped, Odds::Rare);
  store_row(site, entry, site.get<lower::AsofJoin>().partner, right);
}

void answer(const Site& site, const Row& left) {
  ir::Function& code = site.code();
  const plan::Join& join = *site.get<lower::Joining>().logical;
  const AsofSpec& spec = site.get<AsofSpec>();
  const KeyProbe probe(site, spec.entry, join.left_keys, left);
  const PartnerVariable partner(site, site.get<lower::AsofJoin>().partner);
  const ir::Label settled = code.label();
  const ir::Label no_match = join.keep_unmatched ? settled : left.dropped;
  partner.set(marked_if_flushed(site, no_partner(site, left)));
  code.jump_if(probe.has_null(), no_match);
  const ir::Value entry = probe.find(site.table(), [&] {
    code.jump(no_match);
    return code.address(nullptr);
  });
  const auto try_row = [&](ir::Value record, const state::Field& time) {
    if (spec.tolerance) {
      // The distance is never negative, and may need all 64 bits.
      const ir::Value distance = left.time - load_raw(record, time);
      code.jump_if(code.word(*spec.tolerance).unsigned_below(distance), no_match);
    }
    const Row right =
        load_row(record, site.get<lower::AsofJoin>().partner, left.time, left.dropped);
    code.when(passes_condition(site, paired(site, left, right)), [&] {
      partner.set(right);
      code.jump(settled);
    });
  };
  if (spec.history.exists()) {
    const RingView ring(site, entry, spec.history);
    code.count(code.word(0), ring.tail() - ring.head(), [&](ir::Value tried) {
      try_row(ring.at(ring.tail() - 1 - tried), spec.history_time);
    });
  } else {
    try_row(entry, spec.latest);
  }
  code.jump(no_match);
  code.place(settled);
  give_outlined(site, paired(site, left, partner.get()));
}

ir::Value holds_no_rows(const Site& site) {
  return equal(site.cursor(&Cursor::deadline).load(), kAfterAll);
}

// AsofJoin::prepare_answer, which is called only if there is something to prepare.
ir::Value can_answer(const Site& site, ir::Value time) {
  const AsofSpec& spec = site.get<AsofSpec>();
  const ir::Value is_past =
      time + std::max<int64_t>(-spec.least_distance, 0) <= right_progress(site);
  ir::Value is_ready = holds_no_rows(site) & is_past;
  if (!spec.left_is_ordered) is_ready = is_ready & (time - 1 <= side_watermark(site, 0));
  const ir::Variable can = site.code().variable(is_ready);
  site.code().when(spec.least_distance <= 0 ? is_past & !is_ready : !is_ready,
                   [&] { can.set(site.call(primitives::prepare_answer, time)); });
  return can.get();
}

// A right row need not be held if every left row that is still to come may meet it.
void admit_if_ripe(const Site& site, const Row& right) {
  const AsofSpec& spec = site.get<AsofSpec>();
  const std::optional<ir::Value> floor = floor_of(site, 0);
  if (!floor || spec.least_units != 0) return;
  const ir::Value is_ripe =
      (right.time <= *floor) &
      !(*floor - right.time).unsigned_below(site.code().word(spec.least_distance));
  site.code().when(
      holds_no_rows(site) & is_ripe,
      [&] {
        if (spec.tolerance) site.call(primitives::note_admission, *floor);
        admit(site, right);
        site.code().jump(right.dropped);
      },
      Odds::Usual);
}

// A new key is the moment to free old ones. No left row before `now` is still to be given.
ir::Value frame_of_key(const Site& site, const KeyProbe& probe, ir::Value now) {
  return probe.find(site.table(), [&] {
    if (now.exists()) site.call(primitives::note_admission, now);
    return site.call(primitives::insert_key, site.table(), probe.spill());
  });
}

void admit_to_frame(const Site& site, const Row& right, ir::Value now) {
  const AsofSpec& spec = site.get<AsofSpec>();
  const KeyProbe probe(site, spec.entry, site.get<lower::Joining>().logical->right_keys, right);
  site.code().jump_if(probe.has_null(), right.dropped);
  const ir::Value entry = frame_of_key(site, probe, now);
  store_raw(entry, spec.latest, right.time);
  HistoryView(site, entry).take(evaluate_contribution(site, paired(site, right, right)));
}

void answer_from_frame(const Site& site, Row left) {
  const plan::Join& join = *site.get<lower::Joining>().logical;
  const KeyProbe probe(site, site.get<AsofSpec>().entry, join.left_keys, left);
  const HistoryView frame(site, frame_of_key(site, probe, left.time));
  frame.evict(left.time + join.offsets().last);
  const std::vector<Scalar> aggregates = frame.summarize().aggregates;
  define({site, &left, [&](const plan::Expr& node) { return aggregates[node.index]; }},
         join.results, left);
  give_outlined(site, left);
}

// A left row that needs no more right rows is not held.
void answer_if_ready(const Site& site, const Row& row,
                     const std::function<void(const Site&, const Row&)>& write) {
  if (!site.get<AsofSpec>().answers_early) return;
  site.code().when(can_answer(site, row.time), [&] {
    Row left = Row::made(row.time, row.flushed, row.dropped);
    left.columns = row.columns;
    write(site, left);
    site.code().jump(row.dropped);
  });
}

}  // namespace

void take(const Site& site, const lower::AsofJoin& op, Row row, size_t side) {
  if (!commit(site, row)) return;
  ir::Function& code = site.code();
  const ir::Value is_late = row.time <= side_watermark(site, side);
  const bool keeps_late = side == 1 && op.logical->asof.keeps_late_right_rows;
  Row checked = row;
  if (keeps_late) checked.dropped = code.label();
  drop_if_late(site, checked, side);
  if (keeps_late) code.place(checked.dropped);
  side == 0 ? answer_if_ready(site, row, answer) : admit_if_ripe(site, row);
  hold_in_order(site, row, side);
  // Late rows must not pile up behind a watermark that stands still.
  if (keeps_late) {
    code.when(is_late, [&] { site.call(primitives::advance, site.watermark()); }, Odds::Rare);
  }
}

void take(const Site& site, const lower::WindowJoin& op, Row row, size_t side) {
  if (!commit(site, row)) return;
  drop_if_late(site, row, side);
  if (side == 0) {
    answer_if_ready(site, row, answer_from_frame);
  } else {
    // It need not wait if it is the next in time, and every left row to come reaches it.
    const ir::Value now = first_left_time(site);
    const ir::Value is_next = equal(site.cursor(&AsofCursor::first_right).load(), kAfterAll) &
                              (row.time - 1 <= side_watermark(site, 1));
    site.code().when(
        is_next & (row.time + op.least_distance <= now),
        [&] {
          admit_to_frame(site, row, now);
          site.code().jump(row.dropped);
        },
        Odds::Usual);
  }
  hold_in_order(site, row, side);
}

void define_hooks(Unit& unit, const lower::AsofJoin& op) {
  define_release(unit, op, op.waiting[0].release, 0, answer);
  define_release(unit, op, op.waiting[1].release, 1, admit);
}

void define_hooks(Unit& unit, const lower::WindowJoin& op) {
  define_rebuild_hook(unit, op);
  define_release(unit, op, op.waiting[0].release, 0, answer_from_frame);
  define_release(unit, op, op.waiting[1].release, 1,
                 [](const Site& site, const Row& right) { admit_to_frame(site, right, {}); });
}

}  // namespace flowjit::codegen
