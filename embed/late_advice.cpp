#include "embed/late_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"

namespace flowjit::embed {
namespace {

constexpr size_t kLeapsKept = 4;
// In hourly or daily data every row leaps, so a leap counts only if it dwarfs the one just before.
constexpr int kUnusualFactor = 10;

Int128 length_of(const Leap& leap) { return Int128{leap.to} - leap.from; }

Int128 multiple_at_or_above(Int128 value, Int128 step) { return (value + step - 1) / step * step; }

}  // namespace

std::string suggested_lag(int64_t needed, Precision precision) {
  const int64_t second = precision.second();
  int64_t step = 1;
  for (const int64_t unit : {int64_t{1}, precision.microsecond(), second / 1000, second,
                             60 * second, 3600 * second, precision.day()}) {
    if (needed % unit == 0 && needed / unit < 100) return plan::print_duration(needed, precision);
    if (unit <= needed) step = unit;
  }
  // Past two digits, only the first is kept.
  if (needed / step >= 100) {
    while (needed / step >= 10) step *= 10;
  }
  const Int128 rounded = multiple_at_or_above(needed, step);
  return plan::print_duration(
      rounded <= precision.max_span() ? static_cast<int64_t>(rounded) : needed, precision);
}

std::string time_text(int64_t time, const Zone& zone) {
  return to_text(kTime, Datum::of_int(zone.precision().times().clamp(time)), zone);
}

std::string late_reason(int64_t time, int64_t reached, const Zone& zone) {
  return fmt::format("the row is late: its time is {}, but time has reached {}",
                     time_text(time, zone), time_text(reached, zone));
}

std::string lag_advice(int64_t needed, Precision precision) {
  return fmt::format("wait for such rows with `lag {}` on the `time` stage",
                     suggested_lag(needed, precision));
}

void Leaps::add(const Leap& leap) {
  OfStage& stage = stages_[leap.stage];
  const Leap last = std::exchange(stage.last, leap);
  if (leap.from == last.to && last.from != kBeforeAll &&
      length_of(leap) < kUnusualFactor * length_of(last)) {
    return;
  }
  if (stage.unusual.size() >= kLeapsKept) stage.unusual.pop_front();
  stage.unusual.push_back(leap);
}

std::optional<Leap> Leaps::cause_of(int64_t time, int64_t greatest, Precision precision,
                                    const std::function<bool(StageId)>& feeds) const {
  std::optional<Leap> cause;
  Int128 most = std::max<Int128>((Int128{greatest} - time) / 2, least_leap(precision) - 1);
  for (const auto& [id, stage] : stages_) {
    for (const Leap& leap : stage.unusual) {
      const Int128 share = Int128{std::min(leap.to, greatest)} - std::max(leap.from, time);
      if (share <= most || !feeds(id)) continue;
      most = share;
      cause = leap;
    }
  }
  return cause;
}

void Leaps::save(snapshot::Part& part) const {
  const auto add = [&](const char* name, const Leap& leap) {
    std::vector<int64_t>& numbers = part.numbers[name];
    numbers.insert(numbers.end(), {leap.stage, leap.origin.bits, leap.from, leap.to});
  };
  if (blamed) add("blamed leap", *blamed);
  for (const auto& [id, stage] : stages_) {
    add("last leaps", stage.last);
    for (const Leap& leap : stage.unusual) add("unusual leaps", leap);
  }
}

void Leaps::restore(const snapshot::Part& part, const plan::Plan& plan) {
  const auto read = [&](const char* name, const std::function<void(const Leap&)>& take) {
    for (auto rest = part.all(name); rest.size() >= 4; rest = rest.subspan(4)) {
      const Leap leap{static_cast<StageId>(rest[0]), {rest[1]}, rest[2], rest[3]};
      const bool is_known = plan::index_of(plan, leap.stage) < plan.stages.size();
      if (is_known && (!leap.origin.known() || leap.origin.input() < plan.inputs.size()))
        take(leap);
    }
  };
  read("blamed leap", [&](const Leap& leap) { blamed = leap; });
  read("last leaps", [&](const Leap& leap) { stages_[leap.stage].last = leap; });
  read("unusual leaps", [&](const Leap& leap) { stages_[leap.stage].unusual.push_back(leap); });
}

}  // namespace flowjit::embed
