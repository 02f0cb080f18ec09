#pragma once

#include <cstdint>

#include "base/type.h"

namespace flowjit {

// What a query does with an input's column. A host that guesses types needs to know.
struct Roles {
  enum Role : uint8_t {
    // Its values as they are, under whatever name:
    Ordered = 1,     // are sorted, or compared for order;
    Grouped = 2,     // are keys, or text that is compared for equality;
    Passed = 4,      // reach an output;
    EventTime = 8,   // are what a `time` stage reads;
    Counted = 16,    // are what from_epoch reads;
    Computed = 128,  // go into any other function, aggregate or operator.
    // Something that is worked out from them:
    Aggregated = 32,
    ParsedAsTime = 64,
  };

  constexpr Roles(unsigned roles = 0) : bits(static_cast<uint8_t>(roles)) {}
  // Any of them.
  constexpr bool has(unsigned roles) const { return (bits & roles) != 0; }

  uint8_t bits;
};

struct ColumnRole {
  Type type;  // That the query has for it.
  Roles roles;
};

}  // namespace flowjit
