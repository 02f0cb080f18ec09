#include "base/epoch.h"

#include <fmt/format.h>

#include "base/civil.h"

namespace flowjit {
namespace {

const char* unit_name(int64_t unit) {
  return unit == 1           ? "nanoseconds"
         : unit == 1000      ? "microseconds"
         : unit == 1'000'000 ? "milliseconds"
                             : "seconds";
}

}  // namespace

Int128 EpochNumber::nanos(int64_t unit) const {
  constexpr Int128 kFar = kPowersOfTen[28];
  if (scale == 0) return std::clamp(digits, -kFar, kFar) * unit;
  int places = scale;
  for (; unit > 1 && places > 0; unit /= 10) --places;
  return std::clamp(floor_div(digits, kPowersOfTen[places]), -kFar, kFar) * unit;
}

int64_t EpochNumber::likely_unit() const {
  for (const int64_t unit : {1'000'000'000, 1'000'000, 1000, 1}) {
    if (usual_years(kNanos).holds(nanos(unit))) return unit;
  }
  return 0;
}

bool EpochNumber::reads_as_hour_stamp() const {
  const Int128 whole = digits / kPowersOfTen[scale];
  if (whole * kPowersOfTen[scale] != digits || whole < 1990'01'01'00 || whole > 2200'12'31'24) {
    return false;
  }
  const auto stamp = static_cast<unsigned>(whole);
  const civil::Date date{std::chrono::year(static_cast<int>(stamp / 1'000'000)),
                         std::chrono::month(stamp / 10'000 % 100),
                         std::chrono::day(stamp / 100 % 100)};
  return date.ok() && stamp % 100 <= 24;
}

std::string other_epoch_unit(int64_t its_unit, int64_t settled_unit) {
  return fmt::format(
      "seems to count {} since 1970, but the first time counts {}; read the column as a number, "
      "and name each row's unit with from_epoch",
      unit_name(its_unit), unit_name(settled_unit));
}

}  // namespace flowjit
