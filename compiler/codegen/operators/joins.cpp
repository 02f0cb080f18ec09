#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/pairs.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using ir::Odds;
using operators::JoinSpec;
using plan::JoinKind;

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

void pair_with_held(const Site& site, size_t side, const KeyProbe& probe, const Row& row) {
  ir::Function& code = site.code();
  const plan::Join& join = *site.get<lower::Joining>().logical;
  const state::Field& matched = site.get<JoinSpec>().matched;
  std::optional<Partners::Range> range;
  if (join.kind == JoinKind::Within) {
    range = {row.time + (side == 0 ? join.offsets().first : -join.offsets().last),
             row.time + (side == 0 ? join.offsets().last : -join.offsets().first)};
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
  if (join.kind == JoinKind::Within && join.offsets().last < 0) {
    code.when(row.time + join.offsets().last <= site.watermark(),
              [&] { site.call(primitives::advance, site.watermark()); });
  }
}

}  // namespace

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

void define_hooks(Unit& unit, const lower::StreamJoin& op) {
  if (!op.matched.exists()) return;
  define_release(unit, op, op.release_unmatched, 0, [](const Site& site, const Row& left) {
    give_outlined(site, paired(site, left, marked_if_flushed(site, no_partner(site, left))));
  });
}

}  // namespace flowjit::codegen
