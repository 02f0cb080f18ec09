// Which windows a row belongs to.
#include "compiler/interpret/window_stage.h"

namespace flowjit::interpret {
namespace {

using plan::WindowKind;

std::vector<Bounds> hop_bounds(const plan::Window& op, const Zone& zone, int64_t time) {
  // Where a clock is set back, a window of whole days can end later than one that starts after it.
  const int64_t day = zone.precision().day();
  const int64_t margin = !zone.is_utc() && op.size.ticks % day == 0 ? day : 0;
  std::vector<Bounds> all;
  for (int64_t start = time + 1;;) {
    start = zone.floor(start - 1, op.slide, op.offset);
    const int64_t end = zone.hop_end(start, op.size, op.slide, op.offset);
    if (end + margin <= time) break;
    if (end > time) all.push_back({start, end});
  }
  std::ranges::reverse(all);
  return all;
}

std::vector<Bounds> cumulate_bounds(const plan::Window& op, const Zone& zone, int64_t time) {
  const Bounds whole{zone.floor(time, op.size), zone.period_end(time, op.size)};
  // Steps count from the start, which need not be a multiple of them.
  const int64_t offset =
      op.slide.months != 0
          ? 0
          : zone.to_local(whole.start) - zone.to_local(zone.floor(whole.start, op.slide));
  std::vector<Bounds> all;
  for (int64_t end = zone.period_end(time, op.slide, offset); end < whole.end;
       end = zone.period_end(end, op.slide, offset)) {
    all.push_back({whole.start, end});
  }
  all.push_back(whole);
  return all;
}

}  // namespace

std::vector<Bounds> WindowStage::aligned_bounds(int64_t time) const {
  const Zone& zone = world_.plan.zone;
  if (op_.kind == WindowKind::Hop) return hop_bounds(op_, zone, time);
  if (op_.kind == WindowKind::Cumulate) return cumulate_bounds(op_, zone, time);
  return {{zone.floor(time, op_.size, op_.offset), zone.period_end(time, op_.size, op_.offset)}};
}

std::vector<WindowStage::Window*> WindowStage::windows_for(const Key& key, const Arrival& arrival) {
  std::vector<Window*> found;
  if (op_.kind == WindowKind::Global || op_.kind == WindowKind::SlidingCount) {
    found.push_back(&find_or_open(key, std::nullopt));
  } else if (op_.kind == WindowKind::Session) {
    if (Window* session = session_for(key, arrival)) found.push_back(session);
  } else {
    for (const Bounds bounds : aligned_bounds(arrival.row.time)) {
      if (bounds.last() + op_.lateness > watermark()) found.push_back(&find_or_open(key, bounds));
    }
  }
  return found;
}

WindowStage::Window* WindowStage::session_for(const Key& key, const Arrival& arrival) {
  const Bounds own{arrival.row.time, arrival.row.time + arrival.gap};
  Bounds all = own;
  std::vector<Window*> overlapping;
  if (const auto entry = windows_.find(key); entry != windows_.end()) {
    for (Window& session : entry->second) {
      const auto [start, end] = *session.bounds;
      if (end <= own.start || own.end <= start) continue;
      if (start <= own.start && own.end <= end) return &session;
      overlapping.push_back(&session);
      all = {std::min(all.start, start), std::max(all.end, end)};
    }
  }
  if (all.last() + op_.lateness <= watermark()) return nullptr;
  Window& session = open(key, all);
  if (!overlapping.empty()) merge(session, overlapping, arrival);
  return &session;
}

void WindowStage::merge(Window& merged, std::span<Window* const> sessions, const Arrival& arrival) {
  for (size_t part = 0; part < merged.parts.size(); ++part) {
    const std::vector<plan::StateVariable>& variables = op_.triggers[part].state;
    for (size_t index = 0; index < variables.size(); ++index) {
      std::vector<Value> values;
      for (const Window* session : sessions) values.push_back(session->parts[part].state[index]);
      merged.parts[part].state[index] = fatally(
          [&] { return merge_state(variables[index], values, stage_.span); }, arrival.row.origin);
    }
  }
  for (Window* session : sessions) {
    trace_window(*session, [&] { return fmt::format("merges into {}", name(merged)); });
    merged.rows.insert(merged.rows.end(), session->rows.begin(), session->rows.end());
    merged.unreported = merged.unreported || session->unreported;
    merged.pane = std::max(merged.pane, session->pane);
    discard(*session);
  }
  std::ranges::sort(merged.rows, {}, &Arrival::number);
  notify(merged, {Cause::Merge, arrival.row.time, &arrival});
}

WindowStage::Window& WindowStage::find_or_open(const Key& key, std::optional<Bounds> bounds) {
  for (Window& window : windows_[key]) {
    if (window.bounds == bounds) return window;
  }
  return open(key, bounds);
}

WindowStage::Window& WindowStage::open(const Key& key, std::optional<Bounds> bounds) {
  Window& window = windows_[key].emplace_back();
  window.number = windows_opened_++;
  window.key = key;
  window.bounds = bounds;
  window.awaits_fill = op_.fill && bounds->last() > watermark();
  for (const plan::Trigger& trigger : op_.triggers) {
    window.parts.push_back({.state = initial_state(trigger.state)});
  }
  return window;
}

void WindowStage::discard(Window& window) {
  event_agenda_.schedule(window, kAfterAll);
  clock_agenda_.schedule(window, kAfterAll);
  const auto entry = windows_.find(window.key);
  entry->second.remove_if([&](const Window& each) { return &each == &window; });
  if (entry->second.empty()) windows_.erase(entry);
}

// Opens the window that holds the time `after`, if `window`'s latest row is recent enough for it.
void WindowStage::prepare_fill(const Window& window, int64_t after) {
  const Bounds bounds = aligned_bounds(after)[0];
  if (bounds.start - *op_.fill >= window.latest) return;
  if (has_ended() && bounds.start > greatest_time()) return;
  Window& next = find_or_open(window.key, bounds);
  next.latest = std::max(next.latest, window.latest);
  next.awaits_fill = true;
  reschedule(next);
}

}  // namespace flowjit::interpret
