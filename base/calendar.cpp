#include "base/calendar.h"

#include <algorithm>

#include "base/civil.h"
#include "base/written_time.h"
#include "base/zone_rules.h"

namespace flowjit {
namespace {

// A zone's clock, counted in `Int`s of which a microsecond has `kMicro`. Nanoseconds take 128 bits
// here, since a boundary may lie beyond the times that 64 hold.
template <typename Int, int kMicro>
class Clock {
 public:
  explicit Clock(const Zone::Rules* rules) : rules_(rules) {}

  Int to_local(Int time) const { return rules_ != nullptr ? time + at(time).offset : time; }

  Int from_local(Int local) const {
    if (rules_ == nullptr) return local;
    Span stretch = at(local - kDay);  // No clock is a whole day ahead.
    while (local - stretch.offset >= stretch.end) stretch = at(stretch.end);
    return std::max(local - stretch.offset, stretch.begin);
  }

  Int floor(Int time, Period period, int64_t offset) const {
    const Grid grid{period, offset};
    if (rules_ == nullptr) return grid.at_or_before(time);
    for (Span stretch = at(time);;) {
      const Int reading = grid.at_or_before(time + stretch.offset);
      if (reading - stretch.offset >= stretch.begin) return reading - stretch.offset;
      time = stretch.begin - 1;
      stretch = at(time);
      const bool jumped_over = reading >= stretch.end + stretch.offset;
      if (jumped_over) return stretch.end;
    }
  }

  Int period_end(Int time, Period period, int64_t offset) const {
    const Grid grid{period, offset};
    if (rules_ == nullptr) return grid.after(time);
    Span stretch = at(time);
    Int reading = grid.after(time + stretch.offset);
    while (reading - stretch.offset >= stretch.end) {
      stretch = at(stretch.end);
      // A clock that is set back shows earlier readings again.
      reading = std::min(reading, grid.after(stretch.begin + stretch.offset - 1));
    }
    return std::max(reading - stretch.offset, stretch.begin);
  }

  Int hop_end(Int start, Period size, Period slide, int64_t offset) const {
    if (size == slide) return period_end(start, slide, offset);
    const Grid grid{slide, offset};
    if (size.ticks % kDay == 0) {
      // The reading that the start stands for, even if the clock jumped over it.
      const Int reading = grid.at_or_before(to_local(start));
      if (size.months == 0) return from_local(reading + size.ticks);
      const int64_t shift = slide.months == 0 ? 0 : offset;
      return from_local(add_months(reading - shift, size.months) + shift);
    }
    if (rules_ == nullptr) return start + size.ticks;
    if (slide.months != 0 || size.ticks % slide.ticks != 0) {
      return std::max(start + size.ticks, period_end(start, slide, offset));
    }
    return boundaries_later(start, size.ticks / slide.ticks, grid);
  }

 private:
  static constexpr int64_t kDay = civil::kDay * kMicro;

  struct Span {
    Int begin;
    Int end;
    Int offset;
  };

  static int64_t micros(Int time) { return static_cast<int64_t>(floor_div<Int>(time, kMicro)); }

  // A day that the later month lacks becomes its last.
  static Int add_months(Int local, int64_t months) {
    civil::Date date = civil::date_of(micros(local)) + std::chrono::months(months);
    if (!date.ok()) date = date.year() / date.month() / std::chrono::last;
    return Int{civil::midnight_of(date)} * kMicro + floor_mod<Int>(local, kDay);
  }

  // The clock readings at which periods start.
  struct Grid {
    Period period;
    int64_t offset;

    Int at_or_before(Int local) const {
      if (period.months == 0) {
        const bool weeks = period.ticks % (7 * kDay) == 0;
        const Int origin = offset + (weeks ? civil::kFirstMonday * kMicro : 0);
        return local - floor_mod<Int>(local - origin, period.ticks);
      }
      const civil::Date date = civil::date_of(micros(local - offset));
      const int64_t month = (date.year() / date.month() - std::chrono::year(1970) / 1).count();
      return add_months(0, month - floor_mod(month, period.months)) + offset;
    }

    Int after(Int local) const {
      const Int start = at_or_before(local);
      if (period.months == 0) return start + period.ticks;
      return add_months(start - offset, period.months) + offset;
    }
  };

  Span at(Int time) const {
    const Stretch found = rules_->at(micros(time));
    return {Int{found.begin} * kMicro, Int{found.end} * kMicro, Int{found.offset} * kMicro};
  }

  // Takes each stretch in one step, since `count` may be millions.
  Int boundaries_later(Int time, Int count, Grid grid) const {
    const int64_t step = grid.period.ticks;
    while (count > 0) {
      time = period_end(time, grid.period, grid.offset);
      --count;
      const Span stretch = at(time);
      const Int on_grid = grid.at_or_before(time + stretch.offset) - stretch.offset;
      const Int steps = std::min(count, (stretch.end - 1 - on_grid) / step);
      if (steps > 0) time = on_grid + steps * step;
      count -= steps;
    }
    return time;
  }

  const Zone::Rules* rules_;  // Null for UTC.
};

template <typename Ask>
int64_t ask_clock(const Zone::Rules* rules, Precision precision, Ask ask) {
  return precision.is_nanos() ? saturated(ask(Clock<Int128, 1000>(rules)))
                              : ask(Clock<int64_t, 1>(rules));
}

// Abseil would open any path, and "localtime" would make results depend on the machine.
bool is_zone_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return civil::is_letter(c) ||
           std::string_view("0123456789/_+-").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= 64 && civil::is_letter(name[0]) &&
         std::all_of(name.begin(), name.end(), is_allowed) && !name.ends_with("localtime");
}

std::optional<absl::TimeZone> load(const std::string& name) {
  if (std::string_view rest = name; name.starts_with('+') || name.starts_with('-')) {
    const std::optional<int64_t> offset = take_offset(rest);
    if (!offset || !rest.empty()) return std::nullopt;
    return absl::FixedTimeZone(static_cast<int>(*offset / civil::kSecond));
  }
  absl::TimeZone zone;
  if (!is_zone_name(name) || !absl::LoadTimeZone(name, &zone)) return std::nullopt;
  return zone;
}

}  // namespace

Zone::Zone() = default;

std::optional<Zone> Zone::find(std::string_view name) {
  const auto loaded = load(std::string(name));
  if (!loaded) return std::nullopt;
  Zone zone;
  if (name != "UTC") zone.rules_ = std::make_shared<const Rules>(std::string(name), *loaded);
  return zone;
}

Zone Zone::with(Precision precision) const {
  Zone zone = *this;
  zone.precision_ = precision;
  return zone;
}

const Zone::Rules& Zone::rules() const {
  if (rules_) return *rules_;
  static const Rules utc("UTC", absl::UTCTimeZone());
  return utc;
}

const std::string& Zone::name() const { return rules().name(); }

bool Zone::is_utc() const { return !rules_ || rules_->is_utc(); }

bool Zone::changes_clocks() const { return rules_ && rules_->changes_clocks(); }

int64_t Zone::to_local(int64_t time) const {
  return ask_clock(rules_.get(), precision_, [&](auto clock) { return clock.to_local(time); });
}

int64_t Zone::from_local(int64_t local) const {
  return ask_clock(rules_.get(), precision_, [&](auto clock) { return clock.from_local(local); });
}

int64_t Zone::floor(int64_t time, Period period, int64_t offset) const {
  return ask_clock(rules_.get(), precision_,
                   [&](auto clock) { return clock.floor(time, period, offset); });
}

int64_t Zone::period_end(int64_t time, Period period, int64_t offset) const {
  return ask_clock(rules_.get(), precision_,
                   [&](auto clock) { return clock.period_end(time, period, offset); });
}

int64_t Zone::hop_end(int64_t start, Period size, Period slide, int64_t offset) const {
  return ask_clock(rules_.get(), precision_,
                   [&](auto clock) { return clock.hop_end(start, size, slide, offset); });
}

}  // namespace flowjit
