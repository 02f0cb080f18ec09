#include "base/calendar.h"

#include <algorithm>

#include "base/civil.h"
#include "base/value_text.h"
#include "base/zone_rules.h"

namespace flowjit {
namespace {

using civil::kDay;

// A day that the later month lacks becomes its last.
int64_t add_months(int64_t local, int64_t months) {
  civil::Date date = civil::date_of(local) + std::chrono::months(months);
  if (!date.ok()) date = date.year() / date.month() / std::chrono::last;
  return civil::midnight_of(date) + civil::time_of_day(local);
}

// The clock readings at which periods start.
struct Grid {
  Period period;
  int64_t offset;

  int64_t at_or_before(int64_t local) const {
    if (period.months == 0) {
      const int64_t origin = offset + (period.micros % civil::kWeek == 0 ? civil::kFirstMonday : 0);
      return local - floor_mod(local - origin, period.micros);
    }
    const civil::Date date = civil::date_of(local - offset);
    const int64_t month = (date.year() / date.month() - std::chrono::year(1970) / 1).count();
    return add_months(0, month - floor_mod(month, period.months)) + offset;
  }

  int64_t after(int64_t local) const {
    const int64_t start = at_or_before(local);
    if (period.months == 0) return start + period.micros;
    return add_months(start - offset, period.months) + offset;
  }
};

// cctz would open any path, and "localtime" would make results depend on the machine.
bool is_zone_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || std::string_view("0123456789/_+-").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= 64 && is_letter(name[0]) &&
         std::all_of(name.begin(), name.end(), is_allowed) && !name.ends_with("localtime");
}

std::optional<cctz::time_zone> load(const std::string& name) {
  if (name.starts_with('+') || name.starts_with('-')) {
    const auto midnight = parse_iso_time("1970-01-01T00:00" + name, Zone());
    if (!midnight) return std::nullopt;
    return cctz::fixed_time_zone(cctz::seconds(-*midnight / civil::kSecond));
  }
  cctz::time_zone zone;
  if (!is_zone_name(name) || !cctz::load_time_zone(name, &zone)) return std::nullopt;
  return zone;
}

// Takes each stretch in one step, since `count` may be millions.
int64_t boundaries_later(const Zone& zone, int64_t time, int64_t count, Grid grid) {
  const int64_t step = grid.period.micros;
  while (count > 0) {
    time = zone.period_end(time, grid.period, grid.offset);
    --count;
    const Stretch stretch = zone.rules().at(time);
    const int64_t on_grid = grid.at_or_before(time + stretch.offset) - stretch.offset;
    const int64_t steps = std::min(count, (stretch.end - 1 - on_grid) / step);
    if (steps > 0) time = on_grid + steps * step;
    count -= steps;
  }
  return time;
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

const Zone::Rules& Zone::rules() const {
  if (rules_) return *rules_;
  static const Rules utc("UTC", cctz::utc_time_zone());
  return utc;
}

const std::string& Zone::name() const { return rules().name(); }

bool Zone::is_utc() const { return !rules_ || rules_->is_utc(); }

int64_t Zone::to_local(int64_t time) const {
  return rules_ ? time + rules_->at(time).offset : time;
}

int64_t Zone::from_local(int64_t local) const {
  if (!rules_) return local;
  Stretch stretch = rules_->at(local - kDay);  // No clock is a whole day ahead.
  while (local - stretch.offset >= stretch.end) stretch = rules_->at(stretch.end);
  return std::max(local - stretch.offset, stretch.begin);
}

int64_t Zone::floor(int64_t time, Period period, int64_t offset) const {
  const Grid grid{period, offset};
  if (!rules_) return grid.at_or_before(time);
  for (Stretch stretch = rules_->at(time);;) {
    const int64_t reading = grid.at_or_before(time + stretch.offset);
    if (reading - stretch.offset >= stretch.begin) return reading - stretch.offset;
    time = stretch.begin - 1;
    stretch = rules_->at(time);
    const bool jumped_over = reading >= stretch.end + stretch.offset;
    if (jumped_over) return stretch.end;
  }
}

int64_t Zone::period_end(int64_t time, Period period, int64_t offset) const {
  const Grid grid{period, offset};
  if (!rules_) return grid.after(time);
  Stretch stretch = rules_->at(time);
  int64_t reading = grid.after(time + stretch.offset);
  while (reading - stretch.offset >= stretch.end) {
    stretch = rules_->at(stretch.end);
    // A clock that is set back shows earlier readings again.
    reading = std::min(reading, grid.after(stretch.begin + stretch.offset - 1));
  }
  return std::max(reading - stretch.offset, stretch.begin);
}

int64_t Zone::hop_end(int64_t start, Period size, Period slide, int64_t offset) const {
  if (size == slide) return period_end(start, slide, offset);
  const Grid grid{slide, offset};
  if (size.micros % kDay == 0) {
    // The reading that the start stands for, even if the clock jumped over it.
    const int64_t reading = grid.at_or_before(to_local(start));
    if (size.months == 0) return from_local(reading + size.micros);
    const int64_t shift = slide.months == 0 ? 0 : offset;
    return from_local(add_months(reading - shift, size.months) + shift);
  }
  if (!rules_) return start + size.micros;
  if (slide.months != 0 || size.micros % slide.micros != 0) {
    return std::max(start + size.micros, period_end(start, slide, offset));
  }
  return boundaries_later(*this, start, size.micros / slide.micros, grid);
}

}  // namespace flowjit
