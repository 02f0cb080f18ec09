#pragma once

#include <optional>
#include <string>

#include "compiler/plan/plan.h"

namespace flowjit::optimize {

// The first rule of plans that this one breaks: a stage before its input, a column read where it
// does not exist or defined twice, a type that does not match.
std::optional<std::string> find_fault(const plan::Plan& plan);

}  // namespace flowjit::optimize
