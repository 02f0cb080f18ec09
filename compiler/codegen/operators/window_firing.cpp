#include <array>
#include <string_view>
#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/window_view.h"

namespace flowjit::codegen {
namespace {

using operators::Contents;

Scalar name_of(ir::Value cause) {
  constexpr std::array<std::string_view, 4> kNames{"element", "event_time", "processing_time",
                                                   "close"};
  const auto name = [&](size_t index) {
    return literal(cause.function(), Value(kString, Datum::of_text(kNames.at(index))));
  };
  Scalar chosen = name(0);
  for (size_t index = 1; index < kNames.size(); ++index) {
    chosen = choose(equal(cause, index), name(index), chosen);
  }
  return chosen;
}

}  // namespace

void WindowView::act(ir::Value action, FiredBy cause, ir::Odds odds) const {
  code_.when(
      differ(action, 0),
      [&] {
        constexpr int kCauseShift = 2;
        site_.call_outlined(
            "fire",
            {entry_, start_(), end_(), now_, action | (static_cast<int>(cause) << kCauseShift)},
            [](const Site& site) {
              const auto part = [&](size_t index) { return site.code().parameter(index); };
              WindowView(site, part(1), part(2), part(3), part(4))
                  .write_act(part(5), part(5) >> kCauseShift);
            });
      },
      odds);
}

void WindowView::close() const {
  if (spec_.is_stamped)
    site_.replica(&ReplicaContext::ordinal).store(load_raw(entry_, spec_.serial));
  const auto unreported = [&] { return is(Contents::Unreported).to(ir::Kind::Word) * kFire; };
  if (op_.fires_once && !spec_.has_timers) {
    // Any action leaves nothing unreported, so one firing, written in place, serves both causes.
    const ir::Value action = run(&plan::Trigger::on_event_time);
    const auto number = [&](FiredBy cause) { return code_.word(static_cast<int>(cause)); };
    write_act(action.is_zero().select(unreported(), action),
              action.is_zero().select(number(FiredBy::Close), number(FiredBy::EventTime)));
    return;
  }
  if (!is_global()) act(run(&plan::Trigger::on_event_time), FiredBy::EventTime);
  act(run(&plan::Trigger::on_clear), FiredBy::Close);
  act(unreported(), FiredBy::Close);
}

void WindowView::write_act(ir::Value action, ir::Value cause) const {
  code_.when(differ(action & kFire, 0) & !is(Contents::Empty), [&] {
    fire(cause);
    set(Contents::Reported);
    if (op_.pane.exists()) increment(address_of(entry_, op_.pane));
  });
  if (op_.history) return;
  code_.when(differ(action & (window_.purge_on_fire ? kFire | kPurge : kPurge), 0), [&] {
    reset(site_, entry_.at(spec_.totals), op_.aggregation.layout());
    set(Contents::Empty);
  });
}

Summary WindowView::summarize() const {
  if (op_.history) return HistoryView(site_, entry_).summarize();
  const ir::Value totals = entry_.at(spec_.totals);
  return {read_aggregates(site_, {totals}), holds_flushed_row(site_, totals)};
}

void WindowView::fire(ir::Value cause) const {
  const Summary summary = summarize();
  const ir::Label done = code_.label();
  Row row = Row::made(end_() - 1, summary.flushed | equal(site_.watermark(), kAfterAll), done);
  for (size_t index = 0; index < window_.keys.size(); ++index) {
    row.columns[window_.keys[index]] = load(entry_, spec_.entry.keys()[index]);
  }
  const auto result_leaf = [&](const plan::Expr& expr) {
    if (expr.kind == plan::ExprKind::Aggregate) return summary.aggregates[expr.index];
    return expr.kind == plan::ExprKind::FiredBy ? name_of(cause) : leaf(expr);
  };
  define({site_, &row, result_leaf}, window_.results, row);
  if (window_.each) {
    give_each(row);
  } else {
    give(site_, std::move(row));
  }
  code_.place(done);
}

void WindowView::give_each(const Row& firing) const {
  const auto give_held = [&](ir::Value record) {
    const ir::Label next = code_.label();
    Row row = firing;
    row.dropped = row.rejected = next;
    load_columns(record, op_.held, row);
    give(site_, std::move(row));
    code_.place(next);
  };
  if (op_.history) {
    const RingView ring(site_, entry_, op_.history->ring);
    code_.count(ring.head(), ring.tail(), [&](ir::Value number) { give_held(ring.at(number)); });
    return;
  }
  for_each_collected(site_, load_raw(entry_.at(spec_.totals), op_.aggregation.rows), give_held);
}

}  // namespace flowjit::codegen
