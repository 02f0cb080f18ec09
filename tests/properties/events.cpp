#include "tests/properties/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"

namespace flowjit::properties {
namespace {

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kHour = 3600 * kSecond;
constexpr int64_t kMaxInt = std::numeric_limits<int64_t>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr int64_t kWildInts[] = {0,
                                 1,
                                 -1,
                                 2,
                                 -7,
                                 63,
                                 kMaxInt,
                                 -kMaxInt - 1,
                                 -kMaxInt,
                                 kMaxInt / 2 + 1,
                                 3'037'000'500,
                                 1LL << 32,
                                 (1LL << 53) + 1,
                                 1'700'000'000};
constexpr double kWildFloats[] = {0.0,  -0.0,  kNan,   -kNan, kInfinity, -kInfinity, 0.5,   -2.5,
                                  1e18, 1e300, 5e-324, 0.1,   0x1p63,    -0x1p63,    1.005, 3.0};
constexpr int64_t kWildTimes[] = {0,
                                  -1,
                                  kMicros.times().first,
                                  kMicros.times().last,
                                  1'711'846'800 * kSecond,
                                  951'782'400 * kSecond - 1};
constexpr const char* kWildStrings[] = {"",
                                        " ",
                                        "12",
                                        "-3.5",
                                        "1e3",
                                        "金额 é",
                                        "  Padded\t",
                                        "a,b,,c",
                                        "q\"\\/",
                                        "2024-02-29",
                                        "9223372036854775808"};

Value integer(Type type, int64_t value) { return Value(type, Datum::of_int(value)); }

// Lengths lie around the sizes at which strings may be stored in place, with a common prefix.
std::string key_text(int64_t key) {
  constexpr size_t kLengths[] = {1, 0, 40, 8, 16, 7, 15, 12, 13, 17, 300};
  const size_t length = kLengths[key % std::ssize(kLengths)];
  return key == 1 ? "" : fmt::format("{:_>{}}", key, length);
}

Int128 wild_decimal(Random& random) {
  const Int128 limit = kPowersOfTen[random.pick({0, 4, 5, 18, 19, 23, 37, 38})];
  return random.pick({limit - 1, 1 - limit, limit / 2, -limit / 2});
}

double tame_float(const Traffic& traffic, Random& random) {
  if (random.percent(traffic.non_finite)) return random.pick({kNan, kInfinity, -kInfinity, -0.0});
  if (traffic.has_wide_floats)
    return std::ldexp(static_cast<double>(random.between(-999, 999)) / 7,
                      static_cast<int>(random.between(-70, 70)));
  return random.percent(30) ? 0.1 : static_cast<double>(random.between(-500, 1000)) / 10;
}

Cells make_row(int64_t id, int64_t time, const Timeline& timeline, const Traffic& traffic,
               Random& random) {
  const int64_t key = random.between(0, traffic.keys - 1);
  Cells cells{integer(kTime, time),
              integer(kInt, id),
              integer(kInt, key),
              Value(kString, Datum::of_text(key_text(random.between(0, traffic.keys - 1)))),
              integer(kInt, random.between(-5, 20)),
              Value(kFloat, Datum::of_float(tame_float(traffic, random))),
              Value(decimal_type(2), Datum::of_decimal(random.between(-8, 40) * 25)),
              integer(kBool, random.between(0, 1)),
              integer(kDuration, random.between(random.percent(5) ? -1 : 1, 6) * timeline.tick),
              integer(kInt, random.pick(kWildInts)),
              Value(kFloat, Datum::of_float(random.pick(kWildFloats))),
              Value(decimal_type(4), Datum::of_decimal(wild_decimal(random))),
              Value(kString, Datum::of_text(random.pick(kWildStrings))),
              integer(kTime, random.pick(kWildTimes)),
              integer(kDuration, random.pick(kWildInts))};
  for (size_t column = 2; column < cells.size(); ++column) {
    if (random.percent(traffic.nulls)) cells[column] = Value(cells[column].type());
  }
  if (random.percent(traffic.nulls / 10)) cells[0] = Value(kTime);
  return cells;
}

}  // namespace

Timeline Timeline::pick(Random& random) {
  // Those with a zone start shortly before its clocks change.
  static constexpr Timeline kCalendars[] = {
      {"Europe/Berlin", 1'711'846'800 * kSecond - 5 * kHour, 15, "m", kHour / 4},
      {"Europe/Berlin", 1'729'990'800 * kSecond - 5 * kHour, 30, "m", kHour / 2},
      {"America/New_York", 1'730'613'600 * kSecond - 20 * kHour, 1, "h", kHour},
      {"America/Sao_Paulo", 1'541'300'400 * kSecond - 99 * kHour, 6, "h", 6 * kHour},
      {"Australia/Lord_Howe", 1'712'415'600 * kSecond - 6 * kHour, 20, "m", kHour / 3},
      {"Pacific/Apia", 1'325'239'200 * kSecond - 120 * kHour, 12, "h", 12 * kHour},
      {"America/New_York", 1'706'745'600 * kSecond, 1, "d", 24 * kHour},
      {"Asia/Kathmandu", 1'700'000'000 * kSecond, 1, "h", kHour},
      {"UTC", -2400 * kHour, 7, "d", 168 * kHour}};
  if (random.percent(25)) return random.pick(kCalendars);
  if (random.percent(15)) return {"UTC", -20, 1, "us", 1};
  return {.origin = random.pick<int64_t>({-20, 0, 1'700'000'000}) * kSecond};
}

std::string Timeline::duration(int64_t ticks) const {
  return fmt::format("{}{}", ticks * tick_count, tick_unit);
}

Traffic Traffic::pick(Random& random) {
  return {.rows = random.pick({12, 60, 150, 400}),
          .keys = random.pick({1, 2, 3, 5, 40}),
          .rows_per_tick = random.pick({1, 1, 2, 6}),
          .disorder = random.pick({0, 10, 30, 60}),
          .nulls = random.pick({0, 0, 10, 40}),
          .non_finite = random.pick({0, 0, 0, 4}),
          .interruptions = random.pick({0, 5, 30})};
}

void generate_events(Scenario& scenario, const Timeline& timeline, const Traffic& traffic,
                     Random& random) {
  const int64_t tick = timeline.tick;
  const bool has_table = scenario.inputs.back() == "lookup";
  const int64_t streams = std::ssize(scenario.inputs) - (has_table ? 1 : 0);
  const bool moves_watermark = random.percent(20);
  int64_t now = timeline.origin;
  int64_t clock = scenario.first_clock = std::max<int64_t>(now, 0);
  const auto add_row = [&](int64_t input, int64_t time) {
    Cells cells = make_row(std::ssize(scenario.events), time, timeline, traffic, random);
    scenario.events.push_back({.input = static_cast<size_t>(input), .cells = std::move(cells)});
  };

  for (int64_t rows = has_table ? random.between(0, 2 * traffic.keys) : 0; rows > 0; --rows) {
    add_row(streams, now);
  }
  for (int64_t row = 0; row < traffic.rows; ++row) {
    if (random.between(1, traffic.rows_per_tick) == 1) {
      now += tick * (random.percent(6) ? random.between(3, 25) : 1);
    }
    int64_t time = now;
    if (random.percent(traffic.disorder)) {
      time += random.between(random.percent(20) ? -20 : -4, 0) * tick + random.pick({-1, 0, 0, 1});
    }
    add_row(random.between(0, streams - 1), time);
    if (!random.percent(traffic.interruptions)) continue;
    if (random.percent(70)) {
      clock += random.between(0, 4) * tick;
      scenario.events.push_back({.kind = Event::Kind::Clock, .time = clock});
    } else if (moves_watermark) {
      const int64_t watermark = now + random.between(-3, 4) * tick - random.between(0, 1);
      scenario.events.push_back({.kind = Event::Kind::Watermark, .time = watermark});
    }
    scenario.events.push_back({.kind = Event::Kind::Pause});
  }
  // After a `limit`, whether an input still holds others back depends on how its rows were pushed.
  if (!traffic.has_bursts || has_table || scenario.query.find("limit") != std::string::npos) return;
  for (auto from = scenario.events.begin(); from != scenario.events.end();) {
    const auto to = std::find_if(from + 1, scenario.events.end(),
                                 [](const Event& event) { return event.kind != Event::Kind::Row; });
    std::ranges::stable_sort(from, to, {}, &Event::input);
    from = to;
  }
}

}  // namespace flowjit::properties
