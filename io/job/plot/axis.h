#pragma once

#include <limits>
#include <string>
#include <vector>

#include "base/calendar.h"

namespace flowjit::job {

struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value);
  bool empty() const { return low > high; }
  // Where `value` lies, from 0 at `low` to 1 at `high`.
  double share(double value) const;
};

struct Tick {
  double at = 0;
  std::string label;
};

// A range that is never empty or a single value, with round values marked on it.
struct Axis {
  Range range;
  std::vector<Tick> ticks;
};

Axis number_axis(Range values);
Axis time_axis(Range times, const Zone& zone);

}  // namespace flowjit::job
