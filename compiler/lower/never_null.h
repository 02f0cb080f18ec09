#pragma once

#include <vector>

#include "compiler/plan/plan.h"

namespace flowjit::lower {

// For each state variable, whether it starts with a value and is only ever given one.
std::vector<bool> never_null_state(const plan::Trigger& trigger);
std::vector<bool> never_null_state(const plan::UserAggregate& aggregate);

}  // namespace flowjit::lower
