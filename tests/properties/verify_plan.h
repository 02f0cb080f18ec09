#pragma once

#include "tests/properties/scenario.h"

namespace flowjit::properties {

// Runs the optimizer's passes on the query, and throws std::logic_error if one breaks its plan.
// Gives the physical plan, as `explain` shows it.
std::string verify_plan(const Scenario& scenario);

}  // namespace flowjit::properties
