#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/precision.h"

// Numbers that count from 1970 in a unit that nobody has named. A unit is in nanoseconds.
namespace flowjit {

// The years 1990 to 2200. No number falls in them in two units.
constexpr TimeRange usual_years(Precision precision) {
  return {631'152'000 * precision.second(), 7'289'654'400 * precision.second() - 1};
}

// `digits` / 10^`scale`
struct EpochNumber {
  Int128 digits = 0;
  int scale = 0;

  // Rounded down, and far outside every time if it is too large.
  Int128 nanos(int64_t unit) const;
  // Seconds, milliseconds, microseconds or nanoseconds, whichever gives a usual year; or else 0.
  int64_t likely_unit() const;
  // Whether it counts finer than microseconds in that unit.
  bool is_finer_than_micros() const { return nanos(likely_unit()) % 1000 != 0; }
  // Like 2022061422, which is as likely 2022-06-14 22:00 as a second of 2034.
  bool reads_as_hour_stamp() const;
};

// Each follows the number in a message.
inline constexpr const char* kNoEpochUnit =
    "is not in the years 1990 to 2200 as seconds, milliseconds, microseconds or nanoseconds since "
    "1970; name its unit with from_epoch, as in `time from_epoch(t, 1ms)`";
std::string other_epoch_unit(int64_t its_unit, int64_t settled_unit);

}  // namespace flowjit
