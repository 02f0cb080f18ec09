#include "base/calendar.h"

#include <gtest/gtest.h>

#include <set>

#include "base/civil.h"
#include "base/value_text.h"

namespace flowjit {
namespace {

using namespace civil;

int64_t at(std::string_view text) { return parse_iso_time(text, Zone()).value(); }
Zone zone_of(std::string_view name) { return Zone::find(name).value(); }
constexpr Period months(int64_t count) { return {.months = count}; }

TEST(Zone, FindsNamesAndOffsetsButNoFiles) {
  for (const char* name : {"UTC", "Europe/Berlin", "Etc/GMT+5", "+05:30", "-03"}) {
    EXPECT_EQ(zone_of(name).name(), name);
  }
  EXPECT_EQ(zone_of("+05:30").to_local(0), 330 * kMinute);
  EXPECT_TRUE(zone_of("Etc/UTC").is_utc());
  EXPECT_FALSE(zone_of("Europe/London").is_utc());
  for (const char* name : {"", "Mars/Olympus", "Europe", "/usr/share/zoneinfo/UTC", "./UTC",
                           "Europe/../UTC", "localtime", "file:UTC", "+25:00"}) {
    EXPECT_FALSE(Zone::find(name)) << name;
  }
}

TEST(Zone, ReadsSkippedAndRepeatedTimes) {
  const Zone berlin = zone_of("Europe/Berlin");
  EXPECT_EQ(berlin.from_local(at("2024-03-31T02:30")), at("2024-03-31T03:00+02"));
  EXPECT_EQ(berlin.from_local(at("2024-10-27T02:30")), at("2024-10-27T02:30+02"));
  EXPECT_EQ(berlin.from_local(at("2024-10-27T03:00")), at("2024-10-27T03:00+01"));
  EXPECT_EQ(zone_of("Pacific/Apia").from_local(at("2011-12-30T12:00")), at("2011-12-31T00:00+14"));
}

TEST(Zone, AgreesWithAbseilInEveryCentury) {
  for (const char* name : {"Europe/Berlin", "Australia/Lord_Howe", "Africa/Casablanca"}) {
    const Zone zone = zone_of(name);
    for (int64_t time = at("1800-01-01"); time < kMicros.times().last - kDay;
         time += 997 * kDay + kHour) {
      ASSERT_EQ(zone.to_local(time), at(format_time(time, "%Y-%m-%dT%H:%M:%S", zone))) << name;
    }
  }
}

TEST(Zone, FindsThePeriodOfATime) {
  const struct {
    const char* zone;
    Period period;
    const char *time, *start, *end;
    int64_t offset = 0;
  } cases[] = {
      {"UTC", {kHour}, "1969-12-31T23:30", "1969-12-31T23:00", "1970-01-01"},
      {"UTC", {kWeek}, "2024-01-07T23:59", "2024-01-01", "2024-01-08"},
      {"UTC", {kDay}, "2024-01-02T05:00", "2024-01-01T06:00", "2024-01-02T06:00", 6 * kHour},
      {"UTC", months(3), "1969-11-15", "1969-10-01", "1970-01-01"},
      {"UTC", months(12), "2024-02-29", "2024-01-01", "2025-01-01"},
      {"UTC", months(1), "2024-03-01", "2024-02-15", "2024-03-15", 14 * kDay},
      {"Asia/Kathmandu", {kHour}, "2024-01-01T00:00Z", "2023-12-31T23:15Z", "2024-01-01T00:15Z"},
      {"Europe/Berlin", {kDay}, "2024-03-31T12:00Z", "2024-03-31T00:00+01", "2024-04-01T00:00+02"},
      {"Europe/Berlin", {kDay}, "2024-10-27T12:00Z", "2024-10-27T00:00+02", "2024-10-28T00:00+01"},
      {"Europe/Berlin", {kHour}, "2024-10-27T00:30Z", "2024-10-27T02:00+02", "2024-10-27T02:00+01"},
      {"Europe/Berlin", months(12), "2024-07-01", "2024-01-01T00:00+01", "2025-01-01T00:00+01"},
      {"America/Sao_Paulo", {kDay}, "2018-11-04T12:00Z", "2018-11-04T03:00Z", "2018-11-05T02:00Z"},
      {"Pacific/Apia", {kDay}, "2011-12-29T12:00-10", "2011-12-29T10:00Z", "2011-12-31T00:00+14"},
  };
  for (const auto& each : cases) {
    const Zone zone = zone_of(each.zone);
    EXPECT_EQ(zone.floor(at(each.time), each.period, each.offset), at(each.start)) << each.time;
    EXPECT_EQ(zone.period_end(at(each.time), each.period, each.offset), at(each.end)) << each.time;
  }
}

// Watches the clock minute by minute, as the definition has it.
std::set<int64_t> boundaries_around(const Zone& zone, int64_t middle, int64_t size,
                                    int64_t offset) {
  std::set<int64_t> found;
  for (int64_t time = middle - 5 * kDay; time < middle + 5 * kDay; time += kMinute) {
    const int64_t now = zone.to_local(time) - offset;
    const int64_t before = zone.to_local(time - 1) - offset;
    if (now % size == 0 || floor_div(now, size) > floor_div(before, size)) found.insert(time);
  }
  return found;
}

void expect_boundaries(const Zone& zone, int64_t change, int64_t size, int64_t offset) {
  const std::set<int64_t> boundaries = boundaries_around(zone, change, size, offset);
  for (int64_t time = change - kDay; time < change + kDay; time += 5 * kMinute) {
    for (const int64_t probe : {time - 1, time}) {
      const auto next = boundaries.upper_bound(probe);
      ASSERT_EQ(zone.period_end(probe, {size}, offset), *next);
      ASSERT_EQ(zone.floor(probe, {size}, offset), *std::prev(next));
      if (size == kDay) continue;
      ASSERT_EQ(zone.hop_end(*next, {7 * size}, {size}, offset), *std::next(next, 7));
    }
  }
}

TEST(Zone, BoundariesFollowTheClockThroughChanges) {
  const std::pair<const char*, const char*> changes[] = {
      {"Europe/Berlin", "2024-03-31"},       {"Europe/Berlin", "2024-10-27"},
      {"Europe/Berlin", "1945-05-24"},       {"Europe/Berlin", "9000-03-30"},
      {"Australia/Lord_Howe", "2024-04-07"}, {"Australia/Lord_Howe", "2024-10-06"},
      {"America/Havana", "2024-11-03"},      {"America/Sao_Paulo", "2018-02-18"},
      {"America/St_Johns", "2006-10-29"},    {"Pacific/Apia", "2011-12-30"}};
  for (const auto& [name, day] : changes) {
    for (const int64_t size : {25 * kMinute, kHour, 2 * kHour, kDay}) {
      SCOPED_TRACE(std::string(name) + " " + day + " " + std::to_string(size));
      expect_boundaries(zone_of(name), at(day), size, 0);
      expect_boundaries(zone_of(name), at(day), size, 150 * kMinute);
    }
  }
}

TEST(Zone, EndsHoppingWindows) {
  const Zone berlin = zone_of("Europe/Berlin");
  EXPECT_EQ(berlin.hop_end(at("2024-03-30T12:00+01"), {kDay}, {kHour}), at("2024-03-31T12:00+02"));
  EXPECT_EQ(berlin.hop_end(at("2024-03-31T01:00+01"), {90 * kMinute}, {kHour}),
            at("2024-03-31T03:30+02"));
  EXPECT_EQ(Zone().hop_end(at("2024-01-31"), months(1), {kDay}), at("2024-02-29"));
  EXPECT_EQ(Zone().hop_end(at("2024-11-01"), months(3), months(1)), at("2025-02-01"));
  EXPECT_EQ(zone_of("America/Sao_Paulo").hop_end(at("2018-11-04T01:00-02"), {2 * kDay}, {kDay}),
            at("2018-11-06T00:00-02"));
}

TEST(Zone, HandlesTheWidestTimesAndPeriods) {
  for (const Zone& zone : {Zone(), zone_of("America/New_York")}) {
    for (const int64_t time :
         {kMicros.times().first - kMicros.max_span(), kMicros.times().last + kMicros.max_span()}) {
      for (const Period period :
           {Period{1}, Period{kMicros.max_span()}, months(1), months(9999 * 12)}) {
        EXPECT_LE(zone.floor(time, period), time);
        EXPECT_GT(zone.period_end(time, period), time);
      }
    }
  }
}

}  // namespace
}  // namespace flowjit
