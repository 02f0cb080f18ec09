#include "compiler/codegen/quiet_stretch.h"

#include "compiler/codegen/flow.h"
#include "compiler/plan/event_times.h"

namespace flowjit::codegen {

QuietStretch::QuietStretch(const Site& site)
    : site_(site),
      code_(site.code()),
      plan_(*site.get<lower::Time>().quiet),
      times_(plan::event_time_range(site.plan())),
      greatest_(code_.variable(site_.cursor(&TimeCursor::greatest).load())),
      busy_(code_.variable(code_.word(times_.first))),
      from_(code_.variable(code_.word(times_.first))),
      width_(code_.variable(code_.word(0))),
      follows_rows_(site_.cursor(&TimeCursor::hosted).load().is_zero() &
                    (site_.cursor(&Cursor::watermark).load() + 1 >= greatest_.get())) {}

const QuietStretch* quiet_stretch_of(const Site& site) {
  const QuietStretch* quiet = site.unit().loop.quiet;
  return quiet != nullptr && quiet->covers(site.index()) ? quiet : nullptr;
}

ir::Value QuietStretch::holds(ir::Value time) const {
  return (time - from_.get()).unsigned_below(width_.get());
}

ir::Value QuietStretch::has_just_reached(ir::Value time) const {
  return follows_rows_ & equal(time, greatest_.get());
}

void QuietStretch::move_time(const Row& row, ir::Value time) const {
  code_.when(
      !row.is_quiet,
      [&] {
        report_leap(site_, row, greatest_.get(), time);
        code_.when(time >= busy_.get(), [&] {
          // What falls due must find the watermarks as the row before left them.
          settle();
          call_move_time(site_, time);
          busy_.set(first_busy_time());
        });
        fit_to_window();
      },
      ir::Odds::Rare);
  greatest_.set(max(greatest_.get(), time));
}

void QuietStretch::fit_to_window() const {
  ir::Value end = busy_.get();
  if (plan_.grid) {
    const Site grid = site_.at_stage(*plan_.grid);
    const ir::Value from = grid.cursor(&GridCursor::from).load();
    end = min(end, from + grid.cursor(&GridCursor::width).load());
    from_.set(max(from, code_.word(times_.first)));
  }
  width_.set(max(end, from_.get()) - from_.get());
}

void QuietStretch::settle() const {
  code_.when(
      greatest_.get() > site_.cursor(&TimeCursor::greatest).load(),
      [&] { call_move_time(site_, greatest_.get()); }, ir::Odds::Rare);
  busy_.set(code_.word(times_.first));
  width_.set(code_.word(0));
}

// No later stage's watermark moves further than this one's does.
ir::Value QuietStretch::first_busy_time() const {
  ir::Value slack = code_.word(site_.plan().zone.precision().max_span());
  for (const size_t stage : plan_.woken) {
    const Site woken = site_.at_stage(stage);
    const ir::Value deadline = woken.cursor(&Cursor::deadline).load();
    const ir::Value watermark = woken.cursor(&Cursor::watermark).load();
    const ir::Value own = (deadline > watermark).select(deadline - watermark, code_.word(1));
    slack = own.unsigned_below(slack).select(own, slack);
  }
  const ir::Value never = code_.word(times_.last + 1);
  const ir::Value watermark = min(site_.cursor(&Cursor::watermark).load(), never);
  const ir::Value is_own = site_.cursor(&TimeCursor::hosted).load().is_zero();
  const ir::Value ahead = slack + (site_.get<lower::Time>().logical->lag + 1);
  return is_own.select(min(watermark, never - ahead) + ahead, never);
}

}  // namespace flowjit::codegen
