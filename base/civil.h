#pragma once

#include <chrono>
#include <cstdint>

#include "base/arithmetic.h"

// Dates of clock readings, which count microseconds from 1970-01-01 00:00.
namespace flowjit::civil {

inline constexpr int64_t kSecond = 1'000'000;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;
inline constexpr int64_t kWeek = 7 * kDay;
inline constexpr int64_t kFirstMonday = -3 * kDay;  // Of the week that holds 1970-01-01.

using Date = std::chrono::year_month_day;

constexpr Date date_of(int64_t local) {
  return std::chrono::sys_days(std::chrono::days(floor_div(local, kDay)));
}

constexpr int64_t midnight_of(Date date) {
  return std::chrono::sys_days(date).time_since_epoch().count() * kDay;
}

constexpr int64_t time_of_day(int64_t local) { return floor_mod(local, kDay); }

}  // namespace flowjit::civil
