#include "base/zone_rules.h"

#include <algorithm>
#include <utility>

#include "base/civil.h"

namespace flowjit {
namespace {

// Beyond every time, with room to add or subtract one.
constexpr int64_t kForever = int64_t{1} << 62;
constexpr int64_t kFourCenturies = 146'097 * civil::kDay;
// Abseil lists 400 years of a zone that goes on changing its clocks; no other list reaches this
// far.
constexpr int64_t kFarFuture = civil::midnight_of(std::chrono::year(2300) / 1 / 1);

int64_t reading_of(absl::CivilSecond clock) {
  return (clock - absl::CivilSecond()) * civil::kSecond;
}

}  // namespace

Zone::Rules::Rules(std::string name, absl::TimeZone zone) : name_(std::move(name)), zone_(zone) {
  absl::Time instant = absl::FromUnixMicros(kMicros.times().first);
  stretches_.push_back({-kForever, kForever, zone.At(instant).offset * civil::kSecond});
  for (absl::TimeZone::CivilTransition change; zone.NextTransition(instant, &change);) {
    const int64_t offset = stretches_.back().offset;
    const int64_t time = reading_of(change.from) - offset;
    add_naming(zone.At(instant).zone_abbr, {absl::ToUnixMicros(instant), time, offset});
    instant = absl::FromUnixMicros(time);
    if (change.from == change.to) continue;
    stretches_.back().end = time;
    stretches_.push_back({time, kForever, reading_of(change.to) - time});
  }
  add_naming(zone.At(instant).zone_abbr,
             {absl::ToUnixMicros(instant), kForever, stretches_.back().offset});
  repeats_from_ = stretches_.back().begin > kFarFuture ? stretches_.back().begin : kForever;
}

void Zone::Rules::add_naming(std::string_view abbreviation, Stretch used) {
  const auto last =
      std::ranges::find(namings_.rbegin(), namings_.rend(), abbreviation, &Naming::abbreviation);
  if (last != namings_.rend() && last->used.offset == used.offset) {
    last->used.end = used.end;
  } else {
    namings_.push_back({std::string(abbreviation), used});
  }
}

std::optional<int64_t> Zone::Rules::offset_named(std::string_view abbreviation,
                                                 int64_t time) const {
  std::optional<int64_t> offset;
  int64_t nearest = kAfterAll;
  for (const auto& [name, used] : namings_) {
    const int64_t distance =
        std::max({used.begin + used.offset - time, time - used.offset - used.end, int64_t{0}});
    if (distance >= nearest || !civil::equal_letters(name, abbreviation)) continue;
    nearest = distance;
    offset = used.offset;
  }
  return offset;
}

Stretch Zone::Rules::at(int64_t time) const {
  const int64_t shift =
      time < repeats_from_ ? 0 : ((time - repeats_from_) / kFourCenturies + 1) * kFourCenturies;
  const Stretch& found = *std::partition_point(
      stretches_.begin(), stretches_.end() - 1,
      [listed = time - shift](const Stretch& stretch) { return stretch.end <= listed; });
  return {found.begin + shift, found.end + shift, found.offset};
}

}  // namespace flowjit
