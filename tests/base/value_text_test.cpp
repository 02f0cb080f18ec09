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
    const int64_t time = kMinTime + static_cast<int64_t>(random() % kMaxSpan);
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
  EXPECT_EQ(written(write_duration, 0), "0");
  EXPECT_EQ(written(write_duration, 100'000'000), "100");
  EXPECT_EQ(written(write_duration, -500'000), "-0.5");
  EXPECT_EQ(written(write_duration, INT64_MIN), "-9223372036854.775808");
}

TEST(ValueText, IsoTimes) {
  const std::pair<const char*, const char*> cases[] = {
      {"2024-02-29", "2024-02-29T00:00:00+01:00"},
      {"2024-07-01 08:26", "2024-07-01T08:26:00+02:00"},
      {"2024-07-01T08:26:01.5Z", "2024-07-01T10:26:01.500+02:00"},
      {"2024-07-01t08:26:01,000001999z", "2024-07-01T10:26:01.000001+02:00"},
      {"2024-07-01 08:00:00 -0330", "2024-07-01T13:30:00+02:00"},
      {"2024-07-01 08:00:00 UTC", "2024-07-01T10:00:00+02:00"},
      {"1969-12-31T22:59:59.999+00", "1969-12-31T23:59:59.999+01:00"},
      {"1800-01-01T00:00Z", "1800-01-01T00:53:00+00:53"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(shown(parse_iso_time(text, berlin()), berlin()), expected);
  }
  EXPECT_EQ(shown(kMinTime, Zone()), "0001-01-01T00:00:00Z");
  EXPECT_EQ(shown(kMaxTime + 1, Zone()), "10000-01-01T00:00:00Z");
  for (const char* text :
       {"", "2023-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "2024-01-00", "20x4-01-01",
        "0000-12-31", "2024-1-1", "2024-01-01T", "2024-01-01T24:00", "2024-01-01T10:60",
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
  };
  for (const auto& [text, format, expected] : cases) {
    EXPECT_EQ(shown(parse_time(text, format, berlin()), berlin()), expected) << text;
  }
  EXPECT_EQ(format_time(-1, "%a %-d %b %Y %T.%f %Z %:z 100%%f", berlin()),
            "Thu 1 Jan 1970 00:59:59.999999 CET +01:00 100%f");
  EXPECT_EQ(unreadable_conversion("%Y-%j"), "%j");
  EXPECT_FALSE(unreadable_conversion("%%j"));
}

}  // namespace
}  // namespace flowjit
