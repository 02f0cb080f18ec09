#include "runtime/scalars/epoch_time.h"

#include <fmt/format.h>

#include <cmath>

#include "base/epoch.h"
#include "runtime/scalars/decimal.h"

namespace flowjit {
namespace {

// A float counts as it is written.
EpochNumber epoch_number(Type type, const Datum& number) {
  constexpr int kFloatScale = 9;
  if (type != kFloat) return {type == kInt ? Int128{number.integer} : number.decimal, type.scale};
  return {float_to_decimal(number.real, kFloatScale).value_or(kPowersOfTen[kDecimalDigits - 1]),
          kFloatScale};
}

// A float's last digits are noise, so it is rounded without a word.
std::optional<Int128> epoch_ticks(Type type, const Datum& number, int64_t unit,
                                  Precision precision) {
  if (type != kFloat || precision.is_nanos()) {
    return precision.from_nanos(epoch_number(type, number).nanos(unit));
  }
  const double micros = std::round(number.real * (static_cast<double>(unit) / 1000));
  return std::abs(micros) < 0x1p62 ? static_cast<int64_t>(micros) : kAfterAll;
}

}  // namespace

int64_t likely_epoch_unit(Type type, const Datum& number) {
  return epoch_number(type, number).likely_unit();
}

std::optional<int64_t> epoch_time(Type type, const Datum& number, int64_t unit,
                                  Precision precision) {
  const std::optional<Int128> ticks = epoch_ticks(type, number, unit, precision);
  if (!ticks || !precision.times().holds(*ticks)) return std::nullopt;
  if (!usual_years(precision).holds(*ticks)) {
    const int64_t own_unit = likely_epoch_unit(type, number);
    if (own_unit != 0 && own_unit != unit) return std::nullopt;
  }
  return static_cast<int64_t>(*ticks);
}

std::string why_no_event_time(Type type, const Datum& value, int64_t unit, const Zone& zone) {
  const Precision precision = zone.precision();
  const bool is_number = type != kTime;
  const int64_t own_unit = is_number ? likely_epoch_unit(type, value) : 0;
  const std::optional<Int128> ticks =
      is_number ? epoch_ticks(type, value, unit, precision) : value.integer;
  const std::string cause =
      is_number && unit == 0              ? kNoEpochUnit
      : own_unit != 0 && own_unit != unit ? other_epoch_unit(own_unit, unit)
      : !ticks                            ? precision.too_fine()
      : !precision.times().holds(*ticks)
          ? fmt::format("is outside {}", precision.years())
          : fmt::format(
                "is so near an end of {} that the query's durations reach beyond it; "
                "`precision us` holds more years",
                precision.years());
  return fmt::format("the time {} {}", to_text(type, value, zone), cause);
}

}  // namespace flowjit
