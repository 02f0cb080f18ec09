#include "runtime/operators/session_windows.h"

namespace flowjit::operators {

using state::Ref;

SessionWindows::SessionWindows(Environment& environment, const SessionSpec& spec)
    : Triggered(environment, spec, environment.make_cursor(spec), /*is_global=*/false),
      sessions_(spec),
      table_(spec.entry, meter_),
      busy_(spec.gap) {
  cursor_.table = &table_;
}

Bounds SessionWindows::bounds(Ref ref) const {
  return {sessions_.window_end.in(table_.at(ref)), sessions_.window_start.in(table_.at(ref))};
}

void SessionWindows::set_bounds(Ref ref, Bounds window) {
  sessions_.window_start.in(table_.at(ref)) = window.start;
  sessions_.window_end.in(table_.at(ref)) = window.end;
}

std::pair<int64_t, int64_t> SessionWindows::older_key(Ref ref) const {
  return {sessions_.chain.in(table_.at(ref)), bounds(ref).start};
}

int64_t SessionWindows::next_stop(Ref ref) const {
  const int64_t last = bounds(ref).end - 1;
  return last > reached() ? last : last + entries_.lateness;
}

void SessionWindows::schedule(Ref ref, int64_t time) {
  sessions_.scheduled.in(table_.at(ref)) = time;
  due_.push({time, entries_.serial.in(table_.at(ref)), ref});
  wake_by(time);
}

void SessionWindows::postpone(Ref ref, int64_t time) {
  // A short queue is cheaper than sweeping.
  constexpr size_t kFewSessions = 16;
  if (table_.size() > kFewSessions && busy_.add({time, entries_.serial.in(table_.at(ref)), ref})) {
    sessions_.scheduled.in(table_.at(ref)) = time;
  } else {
    schedule(ref, time);
  }
}

bool SessionWindows::is_current(const state::DueQueue::Item& item) const {
  const std::byte* const record = table_.at(item.ref);
  return entries_.serial.in(record) == item.serial && sessions_.scheduled.in(record) == item.time;
}

void SessionWindows::sweep() {
  const std::byte* const ends = table_.records + sessions_.window_end.offset;
  busy_.sweep([ends](Ref ref) { return reinterpret_cast<const int64_t*>(ends)[ref] - 1; },
              [&](const state::DueQueue::Item& item, int64_t time) {
                if (is_current(item)) schedule(item.ref, time);
              });
}

void SessionWindows::find_overlaps(Ref newest, Bounds window) {
  overlaps_.clear();
  if (newest == 0) return;
  if (bounds(newest).start < window.end && bounds(newest).end > window.start) {
    overlaps_.push_back(newest);
  }
  const int64_t chain = older_key(newest).first;
  for (auto older = std::make_reverse_iterator(older_.lower_bound({chain, window.end}));
       older != older_.rend() && older->first.first == chain &&
       bounds(older->second).end > window.start;
       ++older) {
    overlaps_.push_back(older->second);
  }
}

void SessionWindows::add(Ref ref, Ref newest) {
  std::byte* const record = table_.at(ref);
  if (newest == 0) {
    sessions_.chain.in(record) = entries_.serial.in(record);
    table_.link(ref);
  } else {
    sessions_.chain.in(record) = older_key(newest).first;
    const bool is_newest = bounds(ref).start > bounds(newest).start;
    if (is_newest) table_.relink(newest, ref);
    const Ref older = is_newest ? newest : ref;
    older_.emplace(older_key(older), older);
  }
  schedule(ref, next_stop(ref));
}

Ref SessionWindows::merge_overlaps(Ref newest, Bounds window) {
  const Ref target = overlaps_.back();
  const Bounds merged{std::max(window.end, bounds(overlaps_.front()).end),
                      std::min(window.start, bounds(target).start)};
  if (merged == bounds(target)) return target;
  const bool is_newest = overlaps_.front() == newest;
  if (is_newest) table_.relink(newest, target);
  for (auto part = overlaps_.rbegin(); part != overlaps_.rend(); ++part) {
    if (*part != newest) older_.erase(older_key(*part));
    cancel_timers({&table_, *part});
    if (*part == target) continue;
    run(sessions_.merge, table_.at(target), table_.at(*part));
    table_.free(*part);
  }
  set_bounds(target, merged);
  if (!is_newest) older_.emplace(older_key(target), target);
  if (next_stop(target) < sessions_.scheduled.in(table_.at(target))) {
    schedule(target, next_stop(target));
  }
  run(sessions_.on_merge, table_.at(target), merged.start, merged.end, window.start);
  return target;
}

std::byte* SessionWindows::place(const std::byte* key, Bounds window) {
  const Ref newest = table_.find(key);
  find_overlaps(newest, window);
  if (!overlaps_.empty()) return table_.at(merge_overlaps(newest, window));
  if (window.end - 1 + entries_.lateness <= cursor_.watermark) return nullptr;
  const Ref ref = table_.create(key);
  entries_.serial.in(table_.at(ref)) = cursor_.arrivals;
  set_bounds(ref, window);
  add(ref, newest);
  return table_.at(ref);
}

void SessionWindows::run_window_due(int64_t now) {
  if (now == busy_.next_sweep()) {
    sweep();
    return;
  }
  const state::DueQueue::Item item = due_.pop();
  if (!is_current(item)) return;
  const Ref ref = item.ref;
  const int64_t last = bounds(ref).end - 1;
  if (now < last) {
    postpone(ref, last);
    return;
  }
  stamp({now, Firing::Kind::Expiry});
  if (now < last + entries_.lateness) {
    if (now == last) reach_last({&table_, ref});
    schedule(ref, last + entries_.lateness);
    return;
  }
  close({&table_, ref}, now);
  // A key's sessions close oldest first, so the newest is the last to go.
  if (older_.erase(older_key(ref)) != 0) {
    table_.free(ref);
  } else {
    table_.erase(ref);
  }
}

void SessionWindows::count_usage(StageUsage& usage) const {
  constexpr size_t kNodeBytes = 64;
  usage.keys = usage.timers = table_.size();
  usage.bytes += due_.bytes() + busy_.bytes() + older_.size() * kNodeBytes;
  count_timers(usage);
}

void SessionWindows::save_state(snapshot::Writer& writer) const {
  begin_entries(writer);
  save_entries(table_, writer);
}

void SessionWindows::restore_state(const snapshot::Reader& reader) {
  restore_entries(
      reader, [&](Bounds /*window*/) -> state::KeyTable& { return table_; },
      [&](Owner owner) { add(owner.ref, table_.find(table_.at(owner.ref))); });
}

std::unique_ptr<Operator> SessionSpec::start(Environment& environment) const {
  return std::make_unique<SessionWindows>(environment, *this);
}

}  // namespace flowjit::operators
