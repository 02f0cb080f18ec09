// Taking over the windows of a narrower plan.
#include "compiler/interpret/window_stage.h"
#include "compiler/plan/traverse.h"

namespace flowjit::interpret {

WindowStage::Part WindowStage::widened_part(const WindowStage& old, const Window& window,
                                            size_t index, const Widening& widen) const {
  const plan::Trigger& trigger = op_.triggers[index];
  const Part& part = window.parts[index];
  const auto is_last_tick = [&, all = subtracts_ticks(trigger)](int64_t time) {
    return all ||
           (window.bounds && (time == window.bounds->last() || time == old.closing_time(window)));
  };
  Part wide;
  Widening::require_match(part.state.size() == trigger.state.size());
  for (const Value& value : part.state) {
    wide.state.push_back(widen.value(value, trigger.state[wide.state.size()].type));
    if (value.type() == kTime && !value.is_null() && is_last_tick(integer(value))) {
      wide.state.back() = make_integer(kTime, widen.last_tick(integer(value)));
    }
  }
  for (const int64_t time : part.event_timers) {
    wide.event_timers.insert(is_last_tick(time) ? widen.last_tick(time) : widen.instant(time));
  }
  for (const int64_t time : part.clock_timers) wide.clock_timers.insert(widen.instant(time));
  return wide;
}

WindowStage::Arrival WindowStage::widened(const Arrival& arrival, const Widening& widen) const {
  // Its gap and its triggers' arguments were needed only as it came.
  return {widen.row(arrival.row, edge()), arrival.number,
          widen.contribution(arrival.contribution, op_.aggregates, edge())};
}

void WindowStage::take_state(const Stage& narrower, const Widening& widen) {
  const auto& old = dynamic_cast<const WindowStage&>(narrower);
  Widening::require_match(old.op_.kind == op_.kind && old.op_.each == op_.each &&
                          old.op_.fill.has_value() == op_.fill.has_value() &&
                          old.op_.triggers.size() == op_.triggers.size());
  windows_opened_ = old.windows_opened_;
  rows_taken_ = old.rows_taken_;
  std::map<int64_t, std::shared_ptr<const Arrival>> arrivals;  // Overlapping windows share them.
  for (const auto& [key, windows] : old.windows_) {
    const auto [entry, is_new] = windows_.emplace(widen.key(key, op_.keys), windows);
    Widening::require_new_key(is_new);
    for (Window& window : entry->second) {
      window.key = entry->first;
      for (size_t index = 0; index < window.parts.size(); ++index) {
        window.parts[index] = widened_part(old, window, index, widen);
      }
      if (auto& bounds = window.bounds) {
        bounds = {widen.instant(bounds->start), widen.instant(bounds->end)};
      }
      window.latest = widen.row_time(window.latest, edge());
      for (auto& arrival : window.rows) {
        auto& wide = arrivals[arrival->number];
        if (!wide) wide = std::make_shared<const Arrival>(widened(*arrival, widen));
        arrival = wide;
      }
      reschedule(window);
    }
  }
}

}  // namespace flowjit::interpret
