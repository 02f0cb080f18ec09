#pragma once

#include <string>

#include "tests/properties/run.h"

// Each says how the second outcome differs from the first, or gives "".
namespace flowjit::properties {

// As two engines may agree: floats are close, and rows are in any order that the language allows.
std::string disagreement(const Scenario& scenario, Outcome expected, Outcome actual);
// Bit for bit, and in order.
std::string difference(const Scenario& scenario, const Outcome& expected, const Outcome& actual);

}  // namespace flowjit::properties
