#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tests/properties/scenario.h"

namespace flowjit::properties {

// Says what is wrong, or gives "".
using Property = std::function<std::string(const Scenario&)>;

// From the environment.
int64_t setting(const char* name, int64_t fallback);
std::string violation(const Property& property, const Scenario& scenario);
// What is wrong with the least part of the scenario that still fails, and how to run that again.
std::string least_violation(const Property& property, const Scenario& scenario);

}  // namespace flowjit::properties
