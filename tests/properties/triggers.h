#pragma once

#include <string>

#include "tests/properties/events.h"

namespace flowjit::properties {

// Declares a trigger with random handlers. It takes (n: int, text: string, limit: int).
std::string write_trigger(const std::string& name, const Timeline& timeline, Random& random);

}  // namespace flowjit::properties
