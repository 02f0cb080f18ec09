#include "compiler/codegen/operators/pairs.h"

#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {

Row paired(const Site& site, Row left, const Row& right) {
  for (const auto [from, to] : site.get<lower::Joining>().logical->right_columns) {
    if (right.columns.contains(from)) left.columns[to] = right.columns.at(from);
  }
  left.flushed = left.flushed | right.flushed;
  return left;
}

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

std::optional<ir::Value> floor_of(const Site& site, size_t side) {
  const auto& floors = site.unit().loop.floors;
  const auto found = floors.find({site.index(), side});
  return found != floors.end() ? std::optional(found->second) : std::nullopt;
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
      row.time <= watermark, [&] { drop_late(site, row, watermark, side); }, ir::Odds::Rare);
}

void drop_if_it_can_meet_none(const Site& site, const Row& right) {
  const plan::ExprPtr& condition = site.get<lower::Joining>().logical->asof.right_condition;
  if (!condition) return;
  Row trial = paired(site, Row::made(right.time, right.flushed, site.code().label()), right);
  trial.pass = Pass::Peek;
  site.code().jump_if(!evaluate({site, &trial}, *condition).holds(), right.dropped);
  site.code().place(trial.rejected);
}

ir::Value right_progress(const Site& site) {
  return max(side_watermark(site, 1), site.cursor(&AsofCursor::coming).load());
}

ir::Value first_left_time(const Site& site) {
  const ir::Value past = side_watermark(site, 0);
  const ir::Value next = past + differ(past, kAfterAll).to(ir::Kind::Word);
  return min(site.cursor(&Cursor::first_held).load(), max(next, floor_of(site, 0).value_or(next)));
}

void hold_in_order(const Site& site, const Row& row, size_t side) {
  take_ordinal(site);
  const ir::Value record =
      site.call(primitives::hold_asof, site.code().word(static_cast<int64_t>(side)), row.time);
  store_row(site, record, site.get<lower::Joining>().held.at(side), row);
}

void define_release(Unit& unit, const operators::OperatorSpec& op, const operators::RowHook& hook,
                    size_t side, const std::function<void(const Site&, const Row&)>& write) {
  define_hook(unit, op, hook, side == 0 ? "release" : "release_right",
              [&](const Site& site, ir::Value held, ir::Value time) {
                write(site, load_row(held, site.get<lower::Joining>().held.at(side), time,
                                     site.code().exit()));
              });
}

}  // namespace flowjit::codegen
