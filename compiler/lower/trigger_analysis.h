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

// Whether the handler changes nothing, gives `continue` and cannot fail.
bool is_idle(const plan::Handler& handler);

bool contains(const plan::Block& block, plan::StatementKind kind);
bool sets_timers(const plan::Trigger& trigger);

// Whether the state variable starts with a value and is only ever given one.
bool is_never_null(const plan::Trigger& trigger, uint32_t state);

}  // namespace flowjit::lower
