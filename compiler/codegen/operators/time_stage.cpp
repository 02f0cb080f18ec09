#include <utility>

#include "base/epoch.h"
#include "compiler/codegen/flow.h"
#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/values/expression.h"
#include "compiler/plan/event_times.h"

namespace flowjit::codegen {
namespace {

ir::Value time_of_number(const Site& site, const plan::Expr& expr, const Scalar& number,
                         const Row& row) {
  ir::Function& code = site.code();
  const ir::Variable time = code.variable(code.word(0));
  ir::Value is_hard = code.bit(true);
  if (number.type == kInt) {
    const ir::Value unit = site.cursor(&TimeCursor::epoch_ticks).load();
    const auto [product, overflowed] = apply_checked(ir::Op::Multiply, number.value, unit);
    time.set(product);
    // So is any number while the unit is unknown, as that makes the product 0.
    is_hard = overflowed | !lies_in(usual_years(site.plan().zone.precision()), product);
  }
  code.when(
      is_hard,
      [&] {
        time.set(site.call(primitives::epoch_time, site.address(&expr.span),
                           site.address(&expr.type), spill_datum(number), row.origin(),
                           code.bit(row.pass == Pass::Peek)));
      },
      ir::Odds::Rare);
  return time.get();
}

void reject_time_if(const Site& site, const Row& row, ir::Value condition, const Scalar& value,
                    bool is_ahead) {
  const plan::Expr& expr = *site.get<lower::Time>().logical->value;
  site.code().when(
      condition,
      [&] {
        if (row.pass != Pass::Peek) {
          site.call(primitives::reject_time, site.address(&expr.span), site.address(&expr.type),
                    spill_datum(value), site.code().bit(is_ahead), row.origin());
        }
        site.code().jump(row.rejected);
      },
      ir::Odds::Rare);
}

}  // namespace

void define_hooks(Unit& unit, const operators::TimeSpec& op) {
  define_hook(unit, op, op.pass_watermark, "watermark",
              [](const Site& site, ir::Value watermark) { pass_watermark(site, {watermark}); });
}

void take(const Site& site, const lower::Time& op, Row row, size_t /*side*/) {
  const plan::Time& stage = *op.logical;
  const Scope scope{site, &row};
  const Scalar value = evaluate(scope, *stage.value);
  reject_if(
      scope, value.null, stage.value->span,
      "the time is null; give it a value, or leave such rows out with a `where` before `time`");
  const ir::Value time =
      value.type == kTime ? value.value : time_of_number(site, *stage.value, value, row);
  const QuietStretch* quiet = quiet_stretch_of(site);
  row.is_quiet = quiet != nullptr ? quiet->holds(time) : site.code().bit(false);
  site.code().when(
      !row.is_quiet,
      [&] {
        reject_time_if(site, row, !lies_in(plan::event_time_range(site.plan()), time), value,
                       false);
      },
      ir::Odds::Rare);
  if (stage.ahead) reject_time_if(site, row, time > site.clock() + *stage.ahead, value, true);
  if (row.pass == Pass::Peek) {
    row.peeked_time.store(time);
    return;
  }
  row.time = time;
  row.pending.push_back({site.index(), time});
  if (!row.is_untouched) commit(site, row);
  give(site, std::move(row));
}

void report_leap(const Site& site, const Row& row, ir::Value greatest, ir::Value time) {
  site.code().when(
      time - least_leap(site.plan().zone.precision()) >= greatest,
      [&] { site.call(primitives::time_leapt, row.origin(), greatest, time); }, ir::Odds::Rare);
}

void call_move_time(const Site& site, ir::Value time) {
  site.call_timeless("move_time", {time},
                     [](const Site& inside) { move_time(inside, inside.code().parameter(1)); });
}

void move_time(const Site& site, ir::Value time) {
  ir::Function& code = site.code();
  const ir::Value greatest = site.cursor(&TimeCursor::greatest);
  code.when(time > greatest.load(), [&] {
    greatest.store(time);
    const ir::Value watermark = time - (site.get<lower::Time>().logical->lag + 1);
    const ir::Value is_own = site.cursor(&TimeCursor::hosted).load().is_zero();
    code.when(
        is_own & (watermark > site.watermark()),
        [&] {
          site.cursor(&Cursor::watermark).store(watermark);
          pass_watermark(site, {watermark, false});
        },
        ir::Odds::Usual);
  });
}

}  // namespace flowjit::codegen
