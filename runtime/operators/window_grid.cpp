#include "runtime/operators/window_grid.h"

#include <algorithm>

#include "base/type.h"

namespace flowjit::operators {
namespace {

constexpr int64_t kSecondsInAMeanMonth = 2'629'746;

bool is_whole_days(Period period, const Zone& zone) {
  return period.ticks % zone.precision().day() == 0;
}

}  // namespace

bool WindowGrid::is_ordered() const {
  if (kind != Kind::Hop || is_whole_days(slide, zone)) return true;
  // Months differ in length, so the hours of the 30th and the 31st may end on the same day.
  return size.months == 0 && (zone.is_utc() || !is_whole_days(size, zone));
}

Bounds WindowGrid::hop_at(int64_t start) const {
  return {zone.hop_end(start, size, slide, offset), start};
}

Bounds WindowGrid::hop_before(Bounds window) const {
  return hop_at(zone.floor(window.start - 1, slide, offset));
}

// Steps count from the window's start, which need not be a multiple of them.
int64_t WindowGrid::step_offset(int64_t start) const {
  if (slide.months != 0 || (is_whole_days(size, zone) && zone.precision().day() % slide.ticks == 0))
    return 0;
  if (size.months == 0 && size.ticks % slide.ticks == 0 &&
      size.ticks % (7 * zone.precision().day()) != 0)
    return 0;
  return zone.to_local(start) - zone.to_local(zone.floor(start, slide));
}

Bounds WindowGrid::step_after(int64_t start, int64_t time) const {
  return {std::min(zone.period_end(time, slide, step_offset(start)), zone.period_end(start, size)),
          start};
}

Bounds WindowGrid::first_ending_after(int64_t time) const {
  if (kind == Kind::Tumble) {
    return {zone.period_end(time, size, offset), zone.floor(time, size, offset)};
  }
  if (kind == Kind::Cumulate) return step_after(zone.floor(time, size), time);
  Bounds window = hop_at(
      zone.floor(time - size.ticks - size.months * kSecondsInAMeanMonth * zone.precision().second(),
                 slide, offset));
  while (window.end > time) window = hop_before(window);
  while (window.end <= time) window = following(window);
  return window;
}

Bounds WindowGrid::following(Bounds window) const {
  if (kind == Kind::Hop) return hop_at(zone.period_end(window.start, slide, offset));
  return first_ending_after(window.end);
}

Bounds WindowGrid::slice(int64_t time, int64_t& last_end) const {
  const Bounds first = first_ending_after(time);
  if (kind == Kind::Tumble) {
    last_end = first.end;
    return first;
  }
  if (kind == Kind::Cumulate) {
    last_end = zone.period_end(time, size);
    return {first.end, std::max(first.start, zone.floor(time, slide, step_offset(first.start)))};
  }
  const Bounds last = hop_at(zone.floor(time, slide, offset));
  last_end = last.end;
  return {std::min(first.end, following(last).start), std::max(last.start, hop_before(first).end)};
}

Bounds WindowGrid::covering(int64_t time, std::vector<Bounds>& windows) const {
  windows.clear();
  if (is_ordered()) {
    for (Bounds window = first_ending_after(time); window.start <= time;) {
      windows.push_back(window);
      window = following(window);
    }
    int64_t last_end = 0;
    return slice(time, last_end);
  }
  Bounds window = hop_at(zone.floor(time, slide, offset));
  Bounds same{following(window).start, window.start};
  // No window ends more than a day before one that started earlier.
  for (; window.end + zone.precision().day() > time; window = hop_before(window)) {
    if (window.end > time) {
      windows.push_back(window);
      same.end = std::min(same.end, window.end);
    } else {
      same.start = std::max(same.start, window.end);
    }
  }
  std::ranges::reverse(windows);
  return same;
}

}  // namespace flowjit::operators
