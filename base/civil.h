#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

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

inline constexpr auto kMonthNames =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
inline constexpr auto kWeekdayNames = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

// Two digits turn at 69, as they do for strptime.
constexpr int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// In any letter case.
constexpr bool equal_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](char x, char y) { return is_letter(x) && (x | 0x20) == (y | 0x20); });
}

constexpr std::string_view take_letters(std::string_view& text) {
  const auto letters = text.substr(0, std::ranges::find_if_not(text, is_letter) - text.begin());
  text.remove_prefix(letters.size());
  return letters;
}

}  // namespace flowjit::civil
