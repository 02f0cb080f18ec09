#pragma once

#include <array>
#include <cstdint>

#include "compiler/plan/plan.h"

// What a trigger does, read from its handlers and never from its name.
namespace flowjit::lower {

inline std::array<const plan::Handler*, 5> handlers_of(const plan::Trigger& trigger) {
  return {&trigger.on_element, &trigger.on_event_time, &trigger.on_processing_time,
          &trigger.on_merge, &trigger.on_clear};
}

// For a window with bounds and no lateness. No row finds such a window past its window_last, and a
// timer there coincides with its closing, so tests of the one and timers at the other go.
plan::Trigger simplify_for_punctual_window(plan::Trigger trigger);

// What `on element` does in a window that is ahead of the watermark, if a key's rows need not each
// run it there. That is so if it cannot fire, and running it again would change nothing until a
// timer has run or one of the `periods` has moved on.
struct Priming {
  bool sets_timer_at_last = false;  // Whatever else it does.
  bool does_more = false;
  std::vector<plan::ExprPtr> periods;  // Such as `period_end(now, 30s)`.
};
std::optional<Priming> priming_of(const plan::Trigger& trigger);

// Whether the handler changes nothing, gives `continue` and cannot fail.
bool is_idle(const plan::Handler& handler);

bool contains(const plan::Block& block, plan::StatementKind kind);
bool sets_timers(const plan::Trigger& trigger);

}  // namespace flowjit::lower
