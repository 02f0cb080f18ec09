#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/calendar.h"

namespace flowjit {

// A reading that a zone's clock shows twice, or never.
struct ClockChange {
  int64_t at = 0;        // The instant of the change.
  int64_t set_back = 0;  // By how much; negative if the clock jumps forward.
};
// `local` is in microseconds, and the result in the zone's ticks.
std::optional<ClockChange> clock_change_over(int64_t local, const Zone& zone);

// How many local times were placed by a guess.
struct GuessedTimes {
  int64_t shown_twice = 0;
  int64_t never_shown = 0;

  void operator+=(GuessedTimes other) {
    shown_twice += other.shown_twice;
    never_shown += other.never_shown;
  }
  // For the user; empty if there are none.
  std::string notice(const Zone& zone) const;
};

// The different local times that parse_time has had to guess at. It sees no order of rows, and may
// be asked several times for one.
class GuessedReadings {
 public:
  void add(int64_t local, ClockChange change);
  void take_from(GuessedReadings& other);
  GuessedTimes count() const { return count_; }

 private:
  std::map<int64_t, ClockChange> seen_;
  GuessedTimes count_;
};

// Follows one column of times through the hour that a clock shows twice, to tell its two passes
// apart. The second has begun once the column steps back there by half an hour:
//     02:00 02:30 | 02:00 02:30
// or repeats a time, unless it has done so before and so has several rows for each:
//     01:00 02:00 | 02:00 03:00
class LocalTimes {
 public:
  // A time that means one instant.
  void take(int64_t time) {
    if (in_hour()) [[unlikely]]
      leave_hour();
    repeats_ |= time == previous_;
    previous_ = time;
  }
  // A time that `change` leaves in doubt, as Zone::from_local gives it. Returns what it means.
  int64_t take(int64_t first_pass, ClockChange change, Precision precision);

  GuessedTimes guessed() const { return {guessed_.shown_twice + unsettled_, guessed_.never_shown}; }

  using Saved = std::array<int64_t, 9>;
  static constexpr std::array<size_t, 3> kSavedTimes{0, 4, 5};  // The others are not in ticks.
  Saved save() const;
  static LocalTimes restore(const Saved& saved);

 private:
  bool in_hour() const { return hour_ != kBeforeAll; }
  void leave_hour();

  int64_t previous_ = kBeforeAll;
  bool repeats_ = false;
  GuessedTimes guessed_;

  int64_t hour_ = kBeforeAll;  // The change whose hour the column is in.
  int64_t greatest_ = kBeforeAll;
  bool second_pass_ = false;
  bool backwards_ = false;  // It came from later times, so a step back tells nothing for sure.
  int64_t unsettled_ = 0;
};

}  // namespace flowjit
