#include "base/value_text.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace flowjit {
namespace {

template <typename Write, typename... Arguments>
std::string written(Write write, const Arguments&... arguments) {
  char text[kMaxValueText];
  return {text, write(text, arguments...)};
}

std::string shown(std::optional<int64_t> time, const Zone& zone) {
  return time ? written(write_time, *time, zone) : "refused";
}

std::optional<int64_t> parse_time(std::string_view text, std::string_view format,
                                  const Zone& zone) {
  const std::optional<WrittenTime> time = read_time(text, format, zone);
  return time ? instant_of(*time, zone) : std::nullopt;
}

const Zone& berlin() {
  static const Zone zone = Zone::find("Europe/Berlin").value();
  return zone;
}

TEST(ValueText, Ints) {
  EXPECT_EQ(parse_int("+12"), 12);
  EXPECT_EQ(parse_int("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(written(write_int, INT64_MIN), "-9223372036854775808");
  for (const char* text : {"", "+", "-", "+-1", "1.0", " 1", "1 ", "0x1", "9223372036854775808"}) {
    EXPECT_FALSE(parse_int(text)) << text;
  }
}

TEST(ValueText, FloatsPrintAsInPython) {
  for (const char* text :
       {"5.0", "-0.0", "0.1", "1e+20", "1e+16", "9999999999999998.0", "0.0001", "1e-05", "1.5e-07",
        "5e-324", "-1.7976931348623157e+308", "NaN", "inf", "-inf"}) {
    EXPECT_EQ(written(write_float, parse_float(text).value()), text);
  }
  EXPECT_EQ(written(write_float, -std::nan("")), "NaN");
  EXPECT_EQ(parse_float("+.5"), 0.5);
  for (const char* text : {"", ".", "e5", "1e", "1,5", "+-1", "0x10", "nan(1)", "1.0f"}) {
    EXPECT_FALSE(parse_float(text)) << text;
  }
}

TEST(ValueText, FloatsAndTimesReadBack) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto value = std::bit_cast<double>(random());
    ASSERT_TRUE(std::isnan(value) || parse_float(written(write_float, value)) == value);
    const int64_t time =
        kMicros.times().first + static_cast<int64_t>(random() % kMicros.max_span());
    ASSERT_EQ(parse_iso_time(written(write_time, time, berlin()), Zone()), time);
  }
}

TEST(ValueText, Decimals) {
  const std::string nines(38, '9');
  const struct {
    std::string text;
    int scale;
    std::string exact, rounded;
  } cases[] = {
      {"1.5", 2, "1.50", "1.50"},
      {"-.05", 2, "-0.05", "-0.05"},
      {"+7.", 0, "7", "7"},
      {"1.2300", 2, "1.23", "1.23"},
      {"-1.235", 2, "", "-1.24"},
      {"0.0049", 2, "", "0.00"},
      {"15e-1", 1, "1.5", "1.5"},
      {"1E3", 1, "1000.0", "1000.0"},
      {"5e-9999999999", 2, "", "0.00"},
      {"0e9999999999", 0, "0", "0"},
      {"00" + nines, 0, nines, nines},
      {"-0." + nines, 38, "-0." + nines, "-0." + nines},
      {nines, 1, "", ""},
      {nines + "9", 0, "", ""},
      {nines + ".5", 0, "", ""},
      {".", 0, "", ""},
      {"+-1", 0, "", ""},
      {"1e", 0, "", ""},
      {"NaN", 0, "", ""},
  };
  for (const auto& each : cases) {
    const auto show = [&](std::optional<Int128> value) {
      return value ? written(write_decimal, *value, each.scale) : "";
    };
    EXPECT_EQ(show(parse_decimal(each.text, each.scale)), each.exact) << each.text;
    EXPECT_EQ(show(parse_rounded_decimal(each.text, each.scale)), each.rounded) << each.text;
  }
}

TEST(ValueText, Durations) {
  EXPECT_EQ(written(write_duration, 0, kMicros), "0");
  EXPECT_EQ(written(write_duration, 100'000'000, kMicros), "100");
  EXPECT_EQ(written(write_duration, -500'000, kMicros), "-0.5");
  EXPECT_EQ(written(write_duration, INT64_MIN, kMicros), "-9223372036854.775808");
}

TEST(ValueText, IsoTimes) {
  const std::pair<const char*, const char*> cases[] = {
      {"2024-02-29", "2024-02-29T00:00:00+01:00"},
      {"2024-07-01 08:26", "2024-07-01T08:26:00+02:00"},
      {"2024-07-01T08:26:01.5Z", "2024-07-01T10:26:01.500+02:00"},
      {"2024-07-01t08:26:01,000001000z", "2024-07-01T10:26:01.000001+02:00"},
      {"2024-07-01 24:00", "2024-07-02T00:00:00+02:00"},
      {"2024-07-01 08:00:00 -0330", "2024-07-01T13:30:00+02:00"},
      {"2024-07-01 08:00:00 UTC", "2024-07-01T10:00:00+02:00"},
      {"1969-12-31T22:59:59.999+00", "1969-12-31T23:59:59.999+01:00"},
      {"1800-01-01T00:00Z", "1800-01-01T00:53:00+00:53"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(shown(parse_iso_time(text, berlin()), berlin()), expected);
  }
  EXPECT_EQ(shown(kMicros.times().first, Zone()), "0001-01-01T00:00:00Z");
  EXPECT_EQ(shown(kMicros.times().last + 1, Zone()), "10000-01-01T00:00:00Z");
  for (const char* text :
       {"", "2023-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "2024-01-00", "20x4-01-01",
        "0000-12-31", "2024-1-1", "2024-01-01T", "2024-01-01T24:01", "2024-01-01T10:60",
        "2024-01-01T10:00:60", "2024-01-01T10:00:0", "2024-01-01T10:00:00.", "2024-01-01T10:00+2",
        "2024-01-01T10:00+02:", "2024-01-01T10:00Zx", "9999-12-31T23:00-02:00"}) {
    EXPECT_FALSE(parse_iso_time(text, Zone())) << text;
  }
}

TEST(ValueText, TimeFormats) {
  const char* cases[][3] = {
      {"1/12/2010 8:26", "%d/%m/%Y %H:%M", "2010-12-01T08:26:00+01:00"},
      {"10/Oct/2000:13:55:36 -0700", "%d/%b/%Y:%T %z", "2000-10-10T22:55:36+02:00"},
      {"24-01-02 03:04:05.25 PM", "%y-%m-%d %I:%M:%S.%f %p", "2024-01-02T15:04:05.250+01:00"},
      {"2024-03-31 02:30", "%F %R", "2024-03-31T03:00:00+02:00"},
      {"86400", "%s", "1970-01-02T01:00:00+01:00"},
      {"31/02/2024", "%d/%m/%Y", "refused"},
      {"2024 more", "%Y", "refused"},
      {"999999999999", "%Y", "refused"},
      {"2022061422", "%Y%m%d%H", "2022-06-14T22:00:00+02:00"},
      {"2022114", "%Y%m%d", "refused"},
      {"01/02/24", "%d/%m/%Y", "refused"},
      {"2024-12-31 24:00", "%F %H:%M", "2025-01-01T00:00:00+01:00"},
      {"2024-12-31 24:01", "%F %H:%M", "refused"},
      {"2024 366", "%Y %j", "2024-12-31T00:00:00+01:00"},
      {"2023 366", "%Y %j", "refused"},
      {"2020-W53-7", "%G-W%V-%u", "2021-01-03T00:00:00+01:00"},
      {"2021-W53-1", "%G-W%V-%u", "refused"},
      {"12:30 am", "%I:%M %p", "1970-01-01T00:30:00+01:00"},
      {"Mon Jul  1 12:00:00 EDT 2024", "%a %b %e %T %Z %Y", "2024-07-01T18:00:00+02:00"},
      {"2024-10-27 02:30 CET", "%F %R %Z", "2024-10-27T02:30:00+01:00"},
      {"2024-07-01 12:00 IST", "%F %R %Z", "refused"},
  };
  for (const auto& [text, format, expected] : cases) {
    EXPECT_EQ(shown(parse_time(text, format, berlin()), berlin()), expected) << text;
  }
  EXPECT_EQ(format_time(-1, "%a %-d %b %Y %T.%f %Z %:z 100%%f", berlin()),
            "Thu 1 Jan 1970 00:59:59.999999 CET +01:00 100%f");
  EXPECT_TRUE(fault_of_time_format("%Y-%Q"));
  EXPECT_FALSE(fault_of_time_format("%%Q"));
}

TEST(ValueText, FormatsReadWhatTheyWrite) {
  std::mt19937_64 random(1);
  for (const char* name : {"UTC", "Europe/Berlin", "America/Sao_Paulo", "Asia/Shanghai"}) {
    const Zone zone = Zone::find(name).value().with(kNanos);
    for (const char* format :
         {"%Y%m%d%H%M%S%f%z", "%c.%f %Z", "%C%y %j %r %f %:z", "%G%V%u %X,%f %Z",
          "%Y %U %w %k:%M:%S.%f %Z", "%Y %W %A %l%P %M %S %f %z", "%s.%f",
          "%-d %B %Y, %-H:%M:%S.%f %Z"}) {
      for (int round = 0; round < 200; ++round) {
        const auto time = static_cast<int64_t>(random() % (4'000'000'000 * kNanos.second()));
        const std::string text = format_time(time, format, zone);
        ASSERT_EQ(parse_time(text, format, zone), time) << text << " as " << format;
      }
    }
  }
}

TEST(ValueText, AZonesOwnAbbreviationComesFirst) {
  const auto in = [](const char* zone, const char* text) {
    return shown(parse_iso_time(text, Zone::find(zone).value()), Zone());
  };
  EXPECT_EQ(in("UTC", "2024-01-01 12:00 CST"), "2024-01-01T18:00:00Z");
  EXPECT_EQ(in("Asia/Shanghai", "2024-01-01 12:00 CST"), "2024-01-01T04:00:00Z");
  EXPECT_EQ(in("Asia/Kolkata", "2024-01-01 12:00 IST"), "2024-01-01T06:30:00Z");
  EXPECT_EQ(in("Europe/Moscow", "2013-01-01 12:00 MSK"), "2013-01-01T08:00:00Z");
  EXPECT_EQ(in("Europe/Moscow", "2024-01-01 12:00 MSK"), "2024-01-01T09:00:00Z");
  EXPECT_EQ(in("UTC", "2024-01-01 12:00:00 +0530 IST"), "2024-01-01T06:30:00Z");
  EXPECT_EQ(in("UTC", "2024-01-01 12:00 BST"), "refused");
  EXPECT_EQ(in("UTC", "2024-01-01 02:00 PM"), "refused");
}

TEST(ValueText, FinerDigitsAreDroppedOnlyIfAsked) {
  const char* text = "1969-12-31T23:59:59.000001901Z";
  const Zone nanos = Zone().with(kNanos);
  EXPECT_EQ(shown(parse_iso_time(text, nanos), nanos), text);
  EXPECT_FALSE(parse_iso_time(text, Zone()));
  EXPECT_EQ(parse_iso_time(text, Zone().with(Precision::DropsDigits)), -999'999);
  EXPECT_EQ(parse_iso_time("1970-01-01T00:00:00.000001000Z", Zone()), 1);
  EXPECT_EQ(shown(kNanos.times().first, nanos), "1678-01-01T00:00:00Z");
  EXPECT_EQ(shown(kNanos.times().last, nanos), "2261-12-31T23:59:59.999999999Z");
  EXPECT_FALSE(parse_iso_time("2262-01-01", nanos));
}

}  // namespace
}  // namespace flowjit
