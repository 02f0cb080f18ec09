#include "base/written_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/civil.h"
#include "base/zone_rules.h"

namespace flowjit {
namespace {

// RFC 2822's and Europe's, with their hours. Others, such as IST, mean several offsets.
constexpr auto kAbbreviations = std::to_array<std::pair<std::string_view, int>>({
    {"Z", 0},
    {"UT", 0},
    {"UTC", 0},
    {"GMT", 0},
    {"EST", -5},
    {"EDT", -4},
    {"CST", -6},
    {"CDT", -5},
    {"MST", -7},
    {"MDT", -6},
    {"PST", -8},
    {"PDT", -7},
    {"WET", 0},
    {"WEST", 1},
    {"CET", 1},
    {"CEST", 2},
    {"EET", 2},
    {"EEST", 3},
});

Int128 ticks_of(WrittenTime time, Precision precision) {
  return precision.is_nanos() ? Int128{time.micros} * 1000 + time.nanos : time.micros;
}

bool loses_digits(WrittenTime time, Precision precision) {
  return precision.is_nanos() ? time.has_picos
                              : time.is_finer_than_micros() && !precision.drops_digits();
}

}  // namespace

void apply_abbreviation(std::string_view abbreviation, const Zone& zone, WrittenTime& time) {
  std::optional<int64_t> offset = zone.rules().offset_named(abbreviation, time.micros);
  for (const auto& [name, hours] : kAbbreviations) {
    if (!offset && civil::equal_letters(name, abbreviation)) offset = hours * civil::kHour;
  }
  time.micros -= offset.value_or(0);
  time.is_local = false;
  time.has_unknown_zone = !offset;
}

std::optional<int64_t> instant_of(WrittenTime time, const Zone& zone) {
  const Precision precision = zone.precision();
  if (time.has_unknown_zone || loses_digits(time, precision)) return std::nullopt;
  int64_t ticks = saturated(ticks_of(time, precision));
  if (time.is_local) ticks = zone.from_local(ticks);
  return precision.times().holds(ticks) ? std::optional(ticks) : std::nullopt;
}

std::string why_no_instant(WrittenTime time, const Zone& zone) {
  const Precision precision = zone.precision();
  if (time.has_unknown_zone) {
    return fmt::format(
        "has a zone abbreviation that {} does not use; declare the zone that does, as in "
        "`zone \"Asia/Kolkata\"` for IST",
        zone.name());
  }
  if (loses_digits(time, precision)) return precision.too_fine();
  return fmt::format("is outside {}{}", precision.years(),
                     precision.is_nanos() ? "; `precision us` holds more years" : "");
}

std::optional<int64_t> parse_iso_time(std::string_view text, const Zone& zone) {
  const std::optional<WrittenTime> time = read_iso_time(text, zone);
  return time ? instant_of(*time, zone) : std::nullopt;
}

}  // namespace flowjit
