#include "base/local_times.h"

#include <fmt/format.h>

#include "base/civil.h"
#include "base/zone_rules.h"

namespace flowjit {

std::optional<ClockChange> clock_change_over(int64_t local, const Zone& zone) {
  if (!zone.changes_clocks()) return std::nullopt;
  const Zone::Rules& rules = zone.rules();
  // No clock is a whole day ahead or behind.
  for (Stretch before = rules.at(local - civil::kDay); before.end <= local + civil::kDay;) {
    const Stretch after = rules.at(before.end);
    const auto [least, most] = std::minmax(before.offset, after.offset);
    if (before.end + least <= local && local < before.end + most) {
      const Int128 micro = zone.precision().microsecond();
      return ClockChange{saturated(before.end * micro),
                         saturated((before.offset - after.offset) * micro)};
    }
    before = after;
  }
  return std::nullopt;
}

std::string GuessedTimes::notice(const Zone& zone) const {
  const auto count = [](int64_t times) {
    return fmt::format("{} local {}", times, times == 1 ? "time lies" : "times lie");
  };
  std::string text;
  if (shown_twice > 0) {
    text = fmt::format(
        "{} in an hour that the clocks of {} show twice, and nothing tells in which pass; ",
        count(shown_twice), zone.name());
  }
  if (never_shown > 0) {
    text += fmt::format("{} in an hour that the clocks of {} skip, and moved to its end; ",
                        count(never_shown), zone.name());
  }
  return text.empty() ? text : text + "check the `zone`, or write the times with their offsets";
}

void GuessedReadings::add(int64_t local, ClockChange change) {
  constexpr size_t kMostKept = 100'000;
  if (seen_.size() == kMostKept) seen_.clear();
  if (seen_.emplace(local, change).second)
    ++(change.set_back > 0 ? count_.shown_twice : count_.never_shown);
}

void GuessedReadings::take_from(GuessedReadings& other) {
  for (const auto& [local, change] : other.seen_) add(local, change);
  other = {};
}

int64_t LocalTimes::take(int64_t first_pass, ClockChange change, Precision precision) {
  if (change.set_back < 0) {
    ++guessed_.never_shown;
    if (in_hour()) leave_hour();
    previous_ = kBeforeAll;  // All of them are one instant, which is no repeat.
    return first_pass;
  }
  if (hour_ != change.at) {
    leave_hour();
    hour_ = change.at;
    greatest_ = first_pass;
    backwards_ = previous_ > change.at;
  } else {
    second_pass_ |= greatest_ - first_pass >= 30 * 60 * precision.second() ||
                    (first_pass == previous_ && !repeats_);
    greatest_ = std::max(greatest_, first_pass);
  }
  previous_ = first_pass;
  unsettled_ = second_pass_ && !backwards_ ? 0 : unsettled_ + 1;
  return second_pass_ ? first_pass + change.set_back : first_pass;
}

void LocalTimes::leave_hour() {
  guessed_ = guessed();
  hour_ = kBeforeAll;
  second_pass_ = false;
  unsettled_ = 0;
}

LocalTimes::Saved LocalTimes::save() const {
  return {previous_, repeats_,  guessed_.shown_twice, guessed_.never_shown,
          hour_,     greatest_, second_pass_,         backwards_,
          unsettled_};
}

LocalTimes LocalTimes::restore(const Saved& saved) {
  LocalTimes times;
  times.previous_ = saved[0];
  times.repeats_ = saved[1] != 0;
  times.guessed_ = {saved[2], saved[3]};
  times.hour_ = saved[4];
  times.greatest_ = saved[5];
  times.second_pass_ = saved[6] != 0;
  times.backwards_ = saved[7] != 0;
  times.unsettled_ = saved[8];
  return times;
}

}  // namespace flowjit
