#pragma once

#include <cstdint>

namespace flowjit {

// A stretch of the wall clock, in microseconds, in which a partition is known to have had no row to
// give: it was read to its end, and whatever holds it was answering.
struct Silence {
  int64_t from = 0;
  int64_t until = 0;
};

}  // namespace flowjit
