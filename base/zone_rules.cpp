#include "base/zone_rules.h"

#include <algorithm>
#include <utility>

#include "base/civil.h"

namespace flowjit {
namespace {

// Beyond every time, with room to add or subtract one.
constexpr int64_t kForever = int64_t{1} << 62;
constexpr int64_t kFourCenturies = 146'097 * civil::kDay;
// cctz lists 400 years of a zone that goes on changing its clocks; no other list reaches this far.
constexpr int64_t kFarFuture = civil::midnight_of(std::chrono::year(2300) / 1 / 1);

int64_t reading_of(cctz::civil_second clock) {
  return (clock - cctz::civil_second()) * civil::kSecond;
}

}  // namespace

Zone::Rules::Rules(std::string name, cctz::time_zone zone) : name_(std::move(name)), zone_(zone) {
  using Instant = cctz::time_point<cctz::seconds>;
  Instant instant{cctz::seconds(kMinTime / civil::kSecond)};
  stretches_.push_back({-kForever, kForever, zone.lookup(instant).offset * civil::kSecond});
  for (cctz::time_zone::civil_transition change; zone.next_transition(instant, &change);) {
    const int64_t time = reading_of(change.from) - stretches_.back().offset;
    instant = Instant(cctz::seconds(time / civil::kSecond));
    if (change.from == change.to) continue;
    stretches_.back().end = time;
    stretches_.push_back({time, kForever, reading_of(change.to) - time});
  }
  repeats_from_ = stretches_.back().begin > kFarFuture ? stretches_.back().begin : kForever;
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
