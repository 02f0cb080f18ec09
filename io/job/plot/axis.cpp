#include "io/job/plot/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/type.h"
#include "base/value_text.h"

namespace flowjit::job {
namespace {

constexpr double kNumberTicks = 5;
constexpr double kTimeTicks = 8;

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;

// A distance between ticks, and the part of an RFC 3339 time that tells them apart.
struct TimeStep {
  Period period;
  size_t label_begin;
  size_t label_end;

  double micros() const { return static_cast<double>(period.ticks + period.months * 30 * kDay); }
};

constexpr std::array<TimeStep, 29> kTimeSteps{{
    {{1'000}, 11, 23},        {{10'000}, 11, 23},       {{100'000}, 11, 23},
    {{kSecond}, 11, 19},      {{5 * kSecond}, 11, 19},  {{15 * kSecond}, 11, 19},
    {{30 * kSecond}, 11, 19}, {{kMinute}, 11, 16},      {{5 * kMinute}, 11, 16},
    {{15 * kMinute}, 11, 16}, {{30 * kMinute}, 11, 16}, {{kHour}, 11, 16},
    {{3 * kHour}, 5, 16},     {{6 * kHour}, 5, 16},     {{12 * kHour}, 5, 16},
    {{kDay}, 0, 10},          {{2 * kDay}, 0, 10},      {{7 * kDay}, 0, 10},
    {{14 * kDay}, 0, 10},     {{0, 1}, 0, 7},           {{0, 2}, 0, 7},
    {{0, 3}, 0, 7},           {{0, 6}, 0, 7},           {{0, 12}, 0, 4},
    {{0, 24}, 0, 4},          {{0, 60}, 0, 4},          {{0, 120}, 0, 4},
    {{0, 1200}, 0, 4},        {{0, 12000}, 0, 4},
}};

std::string time_label(int64_t time, const TimeStep& step, const Zone& zone) {
  char text[kMaxValueText];
  std::string label(text, write_time(text, zone.to_local(time), Zone()));
  label.pop_back();  // The Z.
  std::ranges::replace(label, 'T', ' ');
  return label.substr(step.label_begin, step.label_end - step.label_begin);
}

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

void Range::include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

// In halves, since the difference of two finite floats may not be finite.
double Range::share(double value) const { return (value / 2 - low / 2) / (high / 2 - low / 2); }

Axis number_axis(Range values) {
  if (values.empty()) values = {0, 1};
  const double size = std::max(std::abs(values.low), std::abs(values.high));
  if (values.high - values.low <= std::max(size * 1e-9, 1e-300)) {
    values.include(size < 1e-300 ? 1 : 0);
  }
  Axis axis{values, {}};
  const double step = round_step(values.high / kNumberTicks - values.low / kNumberTicks);
  const auto last = static_cast<int64_t>(std::ceil(values.high / step));
  for (auto index = static_cast<int64_t>(std::floor(values.low / step)); index <= last; ++index) {
    const double at = static_cast<double>(index) * step;
    if (!std::isfinite(at)) continue;
    axis.range.include(at);
    axis.ticks.push_back({at, fmt::format("{:.11g}", at)});
  }
  return axis;
}

Axis time_axis(Range times, const Zone& zone) {
  if (times.empty()) return {{0, 1}, {}};
  if (times.low == times.high) times = {times.low - kSecond, times.high + kSecond};
  const auto* step = std::find_if(kTimeSteps.begin(), kTimeSteps.end() - 1, [&](const auto& each) {
    return each.micros() * kTimeTicks >= times.high - times.low;
  });
  Axis axis{times, {}};
  const int64_t last = std::min(static_cast<int64_t>(times.high), kMicros.times().last);
  for (int64_t at = std::max(static_cast<int64_t>(times.low), kMicros.times().first) - 1;
       (at = zone.period_end(at, step->period)) <= last;) {
    axis.ticks.push_back({static_cast<double>(at), time_label(at, *step, zone)});
  }
  return axis;
}

}  // namespace flowjit::job
