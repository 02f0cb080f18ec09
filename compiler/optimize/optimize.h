#pragma once

#include "compiler/plan/plan.h"

namespace flowjit::optimize {

// Rewrites the plan to one that gives the same rows, bad rows and late rows with less work.
plan::Plan optimize(plan::Plan plan);

}  // namespace flowjit::optimize
