#include <map>
#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using ir::Odds;
using operators::AsofSpec;
using operators::JoinSpec;
using plan::JoinKind;

// `left` with the columns of a right row under their new names.
Row paired(const Site& site, Row left, const Row& right) {
  for (const auto [from, to] : site.get<lower::Joining>().logical->right_columns) {
    if (right.columns.contains(from)) left.columns[to] = right.columns.at(from);
  }
  left.flushed = left.flushed | right.flushed;
  return left;
}

// A right row of nulls.
Row no_partner(const Site& site, const Row& left) {
  Row right = Row::made(left.time, site.code().bit(false), left.dropped);
  for (const auto& [id, field] : site.get<lower::Joining>().held[1].columns) {
    right.columns[id] = literal(site.code(), Value(field.type));
  }
  return right;
}

ir::Value passes_condition(const Site& site, const Row& pair) {
  const plan::ExprPtr& condition = site.get<lower::Joining>().logical->condition;
  return condition ? evaluate({site, &pair}, *condition).holds() : site.code().bit(true);
}

// The right half of a pair, set on several paths so that the code after the join is written once.
class PartnerVariable {
 public:
  PartnerVariable(const Site& site, const lower::RowFormat& format)
      : flushed_(site.code().variable(site.code().bit(false))) {
    for (const auto& [id, field] : format.columns) {
      columns_.emplace(id, ScalarVariable(site.code(), field.type));
    }
  }

  void set(const Row& right) const {
    for (const auto& [id, column] : columns_) column.set(right.columns.at(id));
    flushed_.set(right.flushed);
  }
  Row get() const {
    Row right{.flushed = flushed_.get()};
    for (const auto& [id, column] : columns_) right.columns[id] = column.get();
    return right;
  }

 private:
  std::map<plan::ColumnId, ScalarVariable> columns_;
  ir::Variable flushed_;
};

// Walks the rows that one side holds for a key.
class Partners {
 public:
  struct Range {
    ir::Value first;
    ir::Value last;
  };

  // With a range of times, it leaves out most rows that are not in it.
  Partners(const Site& site, size_t side, const KeyProbe& probe, std::optional<Range> range = {})
      : site_(site),
        side_(side),
        list_(site.get<JoinSpec>().sides.at(side)),
        next_(site.code().variable(site.code().number(Kind::I32, 0))),
        range_(range),
        disorder_(site.code().variable(site.code().word(0))) {
    ir::Function& code = site.code();
    const ir::Label none = code.label();
    code.jump_if(probe.has_null(), none);
    const ir::Value entry = probe.find(
        site.table(),
        [&] {
          code.jump(none);
          return code.address(nullptr);
        },
        Odds::Even);
    next_.set(address_of(entry, list_.first).load(Kind::I32));
    if (range) {
      disorder_.set(load_raw(entry, list_.disorder));
      code.jump_if(at_end(), none);
      skip_to(range->first, address_of(entry, list_.last).load(Kind::I32));
    }
    code.place(none);
  }

  ir::Value at_end() const { return next_.get().is_zero(); }
  ir::Value at_last() const { return address_of(current(), list_.next).load(Kind::I32).is_zero(); }
  // Whether this row and all after it are past the range.
  ir::Value is_past_range() const {
    if (!range_) return site_.code().bit(false);
    const ir::Value greatest = load_raw(current(), list_.greatest);
    return (greatest > range_->last) & (disorder_.get() < kAfterAll) &
           disorder_.get().unsigned_below(greatest - range_->last);
  }

  ir::Value take() const {
    const ir::Value record = current();
    next_.set(address_of(record, list_.next).load(Kind::I32));
    return record;
  }
  Row row(ir::Value record, ir::Label done) const {
    return load_row(record, site_.get<lower::Joining>().held.at(side_),
                    load_raw(record, list_.time), done);
  }

 private:
  ir::Value at(ir::Value ref) const {
    const ir::Value pool =
        site_.cursor(&JoinCursor::rows).at(static_cast<int64_t>(side_ * sizeof(void*)));
    return record_at(pool.load(Kind::Pointer), ref);
  }
  ir::Value current() const { return at(next_.get()); }

  // Walks back from the `last` row, if that is the nearer end. Otherwise the rows are tried in
  // turn.
  void skip_to(ir::Value time, ir::Value last) const {
    ir::Function& code = site_.code();
    const auto greatest = [&](ir::Value ref) { return load_raw(at(ref), list_.greatest); };
    code.when(time > (greatest(next_.get()) >> 1) + (greatest(last) >> 1), [&] {
      const ir::Variable earlier = code.variable(last);
      next_.set(last.like(0));
      code.repeat([&](ir::Label done) {
        code.jump_if(earlier.get().is_zero(), done);
        code.jump_if(greatest(earlier.get()) < time, done);
        next_.set(earlier.get());
        earlier.set(address_of(current(), list_.previous).load(Kind::I32));
      });
    });
  }

  Site site_;
  size_t side_;
  const JoinSpec::Side& list_;
  ir::Variable next_;
  std::optional<Range> range_;
  ir::Variable disorder_;
};

ir::Value hold(const Site& site, size_t side, const KeyProbe& probe, const Row& row) {
  take_ordinal(site);
  const ir::Value record =
      site.call(primitives::hold_joined, site.code().word(static_cast<int64_t>(side)),
                probe.spill(), row.time);
  store_row(site, record, site.get<lower::Joining>().held.at(side), row);
  return record;
}

void look_up(const Site& site, const KeyProbe& probe, Row left) {
  ir::Function& code = site.code();
  const Partners partners(site, 1, probe);
  const PartnerVariable partner(site, site.get<lower::Joining>().held[1]);
  const ir::Variable owes_row =
      code.variable(code.bit(site.get<lower::Joining>().logical->keep_unmatched));
  const ir::Variable gave_row = code.variable(code.bit(false));
  const ir::Label rejected = left.rejected;
  // The first pair must not change state if the second is bad.
  if (left.is_untouched && left.pass == Pass::Run) {
    code.when(!partners.at_end(),
              [&] { code.when(!partners.at_last(), [&] { validate(site, 0, left); }); });
  }
  code.repeat([&](ir::Label done) {
    const ir::Label next = code.label();
    left.dropped = next;
    if (left.pass == Pass::Run) left.rejected = next;
    code.when(
        partners.at_end(),
        [&] {
          code.jump_if(!owes_row.get(), done);
          partner.set(no_partner(site, left));
        },
        [&] {
          const Row right = partners.row(partners.take(), next);
          Row pair = paired(site, left, right);
          pair.rejected = rejected;
          code.jump_if(!passes_condition(site, pair), next);
          partner.set(right);
        });
    owes_row.set(code.bit(false));
    gave_row.set(code.bit(true));
    give(site, paired(site, left, partner.get()));
    code.place(next);
  });
  if (left.pass == Pass::Run) code.when(!gave_row.get(), [&] { commit(site, left); });
}

std::optional<ir::Value> floor_of(const Site& site, size_t side) {
  const auto& floors = site.unit().loop.floors;
  const auto found = floors.find({site.index(), side});
  return found != floors.end() ? std::optional(found->second) : std::nullopt;
}

void pair_with_held(const Site& site, size_t side, const KeyProbe& probe, const Row& row) {
  ir::Function& code = site.code();
  const plan::Join& join = *site.get<lower::Joining>().logical;
  const state::Field& matched = site.get<JoinSpec>().matched;
  std::optional<Partners::Range> range;
  if (join.kind == JoinKind::Within) {
    range = {row.time + (side == 0 ? join.low : -join.high),
             row.time + (side == 0 ? join.high : -join.low)};
  }
  const Partners partners(site, 1 - side, probe, range);
  const ir::Variable found = code.variable(code.bit(false));
  code.repeat([&](ir::Label done) {
    code.jump_if(partners.at_end(), done);
    code.jump_if(partners.is_past_range(), done);
    const ir::Label next = code.label();
    const ir::Value record = partners.take();
    const Row other = partners.row(record, next);
    const Row& left = side == 0 ? row : other;
    const Row& right = side == 0 ? other : row;
    if (range) code.jump_if((other.time < range->first) | (other.time > range->last), next);
    Row pair = Row::made(max(left.time, right.time), left.flushed, next);
    pair.columns = left.columns;
    pair = paired(site, std::move(pair), right);
    code.jump_if(!passes_condition(site, pair), next);
    found.set(code.bit(true));
    if (side == 1 && matched.exists()) store_raw(record, matched, code.bit(true));
    give_outlined(site, pair);
    code.place(next);
  });
  const bool may_go_unmatched = side == 0 && matched.exists();
  if (!may_go_unmatched) code.jump_if(probe.has_null(), row.dropped);
  if (const auto floor = floor_of(site, 1 - side); floor && range && !may_go_unmatched)
    code.jump_if(range->last < *floor, row.dropped);
  const ir::Value record = hold(site, side, probe, row);
  if (!may_go_unmatched) return;
  store_raw(record, matched, found.get());
  // A range that lies in the past may be over as the row comes.
  if (join.kind == JoinKind::Within && join.high < 0) {
    code.when(row.time + join.high <= site.watermark(),
              [&] { site.call(primitives::advance, site.watermark()); });
  }
}

Row marked_if_flushed(const Site& site, Row row) {
  row.flushed = row.flushed | equal(site.watermark(), kAfterAll);
  return row;
}

ir::Value side_watermark(const Site& site, size_t side) {
  return site.cursor(&TwoSidedCursor::sides)
      .at(static_cast<int64_t>(side * sizeof(int64_t)))
      .load();
}

void drop_if_late(const Site& site, const Row& row, size_t side) {
  const ir::Value watermark = side_watermark(site, side);
  site.code().when(
      row.time <= watermark, [&] { drop_late(site, row, watermark, side); }, Odds::Rare);
}

void drop_if_it_can_meet_none(const Site& site, const Row& right) {
  const plan::ExprPtr& condition = site.get<lower::Joining>().logical->asof.right_condition;
  if (!condition) return;
  Row trial = paired(site, Row::made(right.time, right.flushed, site.code().label()), right);
  trial.pass = Pass::Peek;
  site.code().jump_if(!evaluate({site, &trial}, *condition).holds(), right.dropped);
  site.code().place(trial.rejected);
}

void admit(const Site& site, const Row& right) {
  const AsofSpec& spec = site.get<AsofSpec>();
  const KeyProbe probe(site, spec.latest, site.get<lower::Joining>().logical->right_keys, right);
  site.code().jump_if(probe.has_null(), right.dropped);
  drop_if_it_can_meet_none(site, right);
  const ir::Value entry = probe.find_or_insert(site.table());
  const ir::Value latest = load_raw(entry, spec.latest_time);
  store_raw(entry, spec.latest_time, max(latest, right.time));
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
  const KeyProbe probe(site, spec.latest, join.left_keys, left);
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
    try_row(entry, spec.latest_time);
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
  const ir::Value right = max(side_watermark(site, 1), site.cursor(&AsofCursor::coming).load());
  ir::Value is_ready = holds_no_rows(site) & (time <= right);
  if (!spec.left_is_ordered) is_ready = is_ready & (time - 1 <= side_watermark(site, 0));
  const ir::Variable can = site.code().variable(is_ready);
  site.code().when(!is_ready, [&] { can.set(site.call(primitives::prepare_answer, time)); });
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

// The hook gives `write` a row that the side has held.
template <typename Op>
void define_release(Unit& unit, const Op& op, const operators::RowHook& hook, size_t side,
                    void (*write)(const Site&, const Row&)) {
  define_hook(unit, op, hook, side == 0 ? "release" : "release_right",
              [&](const Site& site, ir::Value held, ir::Value time) {
                write(site, load_row(held, op.held[side], time, site.code().exit()));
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
  if (side == 0 && op.answers_early) {
    code.when(can_answer(site, row.time), [&] {
      Row left = Row::made(row.time, row.flushed, row.dropped);
      left.columns = row.columns;
      answer(site, left);
      code.jump(row.dropped);
    });
  }
  if (side == 1) admit_if_ripe(site, row);
  take_ordinal(site);
  const ir::Value record =
      site.call(primitives::hold_asof, code.word(static_cast<int64_t>(side)), row.time);
  store_row(site, record, op.held.at(side), row);
  // Late rows must not pile up behind a watermark that stands still.
  if (keeps_late) {
    code.when(is_late, [&] { site.call(primitives::advance, site.watermark()); }, Odds::Rare);
  }
}

void take(const Site& site, const lower::StreamJoin& op, Row row, size_t side) {
  if (!commit(site, row)) return;
  if (op.logical->kind == JoinKind::Within) drop_if_late(site, row, side);
  pair_with_held(site, side, KeyProbe(site, op.keys, (*site.stage().properties.keys)[side], row),
                 row);
}

void take(const Site& site, const lower::Lookup& op, Row row, size_t side) {
  const bool is_in_doubt =
      std::exchange(row.is_outlined, false) || (row.is_untouched && site.stage().may_reject[side]);
  if (!is_in_doubt && !commit(site, row)) return;
  const KeyProbe probe(site, op.keys, (*site.stage().properties.keys)[side], row);
  if (side == 0) return look_up(site, probe, std::move(row));
  site.code().when(!probe.has_null(), [&] { hold(site, side, probe, row); });
}

void define_hooks(Unit& unit, const lower::AsofJoin& op) {
  define_release(unit, op, op.waiting[0].release, 0, answer);
  define_release(unit, op, op.waiting[1].release, 1, admit);
}

void define_hooks(Unit& unit, const lower::StreamJoin& op) {
  if (!op.matched.exists()) return;
  define_release(unit, op, op.release_unmatched, 0, [](const Site& site, const Row& left) {
    give_outlined(site, paired(site, left, marked_if_flushed(site, no_partner(site, left))));
  });
}

}  // namespace flowjit::codegen
