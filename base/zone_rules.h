#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/calendar.h"

namespace flowjit {

// The instants [begin, end), in which a zone's clock is `offset` ahead of UTC.
struct Stretch {
  int64_t begin;
  int64_t end;
  int64_t offset;
};

// A zone's changes of offset. cctz has them too, but its look-up also works out a date, and does
// not tell how long an offset lasts.
class Zone::Rules {
 public:
  Rules(std::string name, cctz::time_zone zone);

  const std::string& name() const { return name_; }
  cctz::time_zone zone() const { return zone_; }
  bool is_utc() const { return stretches_.size() == 1 && stretches_[0].offset == 0; }
  Stretch at(int64_t time) const;

 private:
  std::string name_;
  cctz::time_zone zone_;
  std::vector<Stretch> stretches_;
  int64_t repeats_from_;  // From here on the changes are those of 400 years before.
};

}  // namespace flowjit
