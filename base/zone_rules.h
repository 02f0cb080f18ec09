#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"

namespace flowjit {

// The instants [begin, end), in which a zone's clock is `offset` ahead of UTC.
struct Stretch {
  int64_t begin;
  int64_t end;
  int64_t offset;
};

// A zone's changes of offset, in microseconds. Abseil has them too, but its look-up also works out
// a date, and does not tell how long an offset lasts.
class Zone::Rules {
 public:
  Rules(std::string name, absl::TimeZone zone);

  const std::string& name() const { return name_; }
  absl::TimeZone zone() const { return zone_; }
  bool changes_clocks() const { return stretches_.size() > 1; }
  bool is_utc() const { return !changes_clocks() && stretches_[0].offset == 0; }
  Stretch at(int64_t time) const;
  // The offset that an abbreviation such as "MSK" stood for when the zone used it nearest to
  // `time`.
  std::optional<int64_t> offset_named(std::string_view abbreviation, int64_t time) const;

 private:
  struct Naming {
    std::string abbreviation;
    Stretch used;  // From its first use with this offset to its last.
  };

  void add_naming(std::string_view abbreviation, Stretch used);

  std::string name_;
  absl::TimeZone zone_;
  std::vector<Stretch> stretches_;
  std::vector<Naming> namings_;
  int64_t repeats_from_;  // From here on the changes are those of 400 years before.
};

}  // namespace flowjit
