#pragma once

#include "compiler/plan/plan.h"

namespace flowjit::plan {

// The times that a `time` stage takes. Nanoseconds fill nearly all of 64 bits, so the range shrinks
// by all the durations that stages add to a time or take from it, and their arithmetic needs no
// check. With `window tumble 10y`, a row of 2255 is refused: its window would end after 2261.
TimeRange event_time_range(const Plan& plan);

}  // namespace flowjit::plan
