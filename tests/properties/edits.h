#pragma once

#include <string>

#include "tests/properties/random.h"

namespace flowjit::properties {

// A query before and after random edits to its stages without state.
struct Edit {
  std::string before;
  std::string after;
  std::string
      switching;  // It is the one until the host's function `edited()` is true, and then the other.
};

Edit edit_at_random(const std::string& query, Random& random);

}  // namespace flowjit::properties
