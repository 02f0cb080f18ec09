#include "runtime/operators/triggered.h"

#include <fmt/format.h>

#include <utility>

namespace flowjit::operators {

state::Timers& Triggered::timers(TimeDomain domain) {
  return domain == TimeDomain::Event ? event_timers_ : clock_timers_;
}

Triggered::Owner Triggered::owner_of(std::byte* record, Bounds window) {
  state::KeyTable& table = table_of(window);
  return {&table, table.ref_of(record)};
}

bool Triggered::is_shared_timer(Bounds window, int64_t time) const {
  return entries_.at_last.exists() && time == window.end - 1 && time > reached();
}

void Triggered::set_timer(TimeDomain domain, std::byte* record, Bounds window, int64_t time,
                          int64_t part, Span span) {
  const bool is_event = domain == TimeDomain::Event;
  const bool is_closing = running_ == &entries_.close;
  const bool set_by_timer = is_event ? running_ == &entries_.on_event_time || is_closing
                                     : running_ == &entries_.on_processing_time;
  if (set_by_timer && time <= running_at_) {
    const Zone& zone = environment_.spec.zone;
    throw RunError(fmt::format("a timer's handler set a timer at {}, which is not later than now "
                               "({}), so it would never stop; set a later time",
                               to_text(kTime, Datum::of_int(time), zone),
                               to_text(kTime, Datum::of_int(running_at_), zone)),
                   span);
  }
  if (is_closing || (is_global_ && cursor_.watermark == kAfterAll)) return;
  if (is_event && !is_global_) {
    if (time >= window.end - 1 + entries_.lateness) return;
    if (is_shared_timer(window, time)) {
      entries_.at_last.in<uint8_t>(record) |= static_cast<uint8_t>(part);
      return;
    }
  }
  timers(domain).set(owner_of(record, window), time,
                     running_ != nullptr ? running_serial_ : cursor_.arrivals, part);
  if (is_event) wake_by(time);
}

void Triggered::cancel_timer(TimeDomain domain, std::byte* record, Bounds window, int64_t time,
                             int64_t part) {
  if (running_ == &entries_.close) return;
  if (domain == TimeDomain::Event && is_shared_timer(window, time)) {
    entries_.at_last.in<uint8_t>(record) &= static_cast<uint8_t>(~part);
  } else if (timers(domain).size() != 0) {
    timers(domain).cancel(owner_of(record, window), time, part);
  }
}

void Triggered::cancel_timers(Owner owner) {
  if (!entries_.has_timers) return;
  event_timers_.cancel_all(owner);
  clock_timers_.cancel_all(owner);
}

Bounds Triggered::hook_bounds(Owner owner, int64_t now) const {
  if (!is_global_) return bounds_of(owner);
  const int64_t time = cursor_.watermark == kAfterAll ? greatest_time() : now;
  return {.end = std::max(time, passed_on() + 1) + 1};
}

void Triggered::run_handler(const WindowHook<int64_t>& hook, std::byte* record, Bounds window,
                            int64_t now, int64_t parts, int64_t serial) {
  if (!hook) return;
  running_ = &hook;
  running_at_ = now;
  running_serial_ = serial;
  run(hook, record, window.start, window.end, now, parts);
  running_ = nullptr;
}

int64_t Triggered::next_due() const {
  return std::min(event_timers_.next_time(), next_window_due());
}

void Triggered::run_due(int64_t now) {
  event_timers_.next_time() == now ? run_timers(TimeDomain::Event) : run_window_due(now);
}

void Triggered::run_clock_timer() { run_timers(TimeDomain::Processing); }

void Triggered::run_timers(TimeDomain domain) {
  const bool is_event = domain == TimeDomain::Event;
  for (const auto& [owner, now, serial, parts] : timers(domain).pop()) {
    stamp({now, Firing::Kind::Timer}, serial);
    prepare_for_timer(owner);
    const Bounds window =
        hook_bounds(owner, !is_event && spec_.has_event_time ? greatest_time() : now);
    run_handler(is_event ? entries_.on_event_time : entries_.on_processing_time,
                owner.table->at(owner.ref), window, now, parts, serial);
  }
}

void Triggered::reach_last(Owner owner) {
  std::byte* const record = owner.table->at(owner.ref);
  const uint8_t parts = std::exchange(entries_.at_last.in<uint8_t>(record), 0);
  const Bounds window = bounds_of(owner);
  if (parts == 0) return;
  const int64_t serial = entries_.serial.exists() ? entries_.serial.in(record) : 0;
  environment_.context->replica.ordinal = serial;
  run_handler(entries_.on_event_time, record, window, window.end - 1, parts, serial);
}

void Triggered::close(std::byte* record, Bounds window, int64_t now, size_t count) {
  run_handler(entries_.close, record, window, now, static_cast<int64_t>(count));
}

void Triggered::close(Owner owner, int64_t now) {
  close(owner.table->at(owner.ref), hook_bounds(owner, now), now);
  cancel_timers(owner);
}

void Triggered::count_timers(StageUsage& usage) const {
  usage.timers += event_timers_.size() + clock_timers_.size();
  usage.bytes += event_timers_.index_bytes() + clock_timers_.index_bytes();
}

}  // namespace flowjit::operators
