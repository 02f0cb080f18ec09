#pragma once

#include "compiler/lower/physical_plan.h"

namespace flowjit::lower {

void plan_wide_loop(const PhysicalPlan& plan, operators::InputSpec& input);

// Whether it is a function of floats that a wide loop calls once for each lane.
bool needs_kernel_in_lanes(const plan::Expr& expr);

}  // namespace flowjit::lower
