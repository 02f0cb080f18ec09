#pragma once

#include <cstdint>

#include "base/type.h"

namespace flowjit::syntax {

// Before the query's precision is known.
struct WrittenDuration {
  Int128 nanos = 0;
  int64_t months = 0;
  bool in_nanos = false;  // Its unit is `ns`.
};

}  // namespace flowjit::syntax
