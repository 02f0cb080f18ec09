#pragma once

#include "tests/properties/draft.h"

namespace flowjit::properties {

// Lists, maps, structs, bytes and JSON as keys, held columns and operands. They leave as text.
Scenarios nested_values(Random& random);
// An `unnest`, and then any stages.
Scenarios unnests(Random& random);

}  // namespace flowjit::properties
