#pragma once

#include "compiler/plan/plan.h"

// Each returns whether it changed the plan.
namespace flowjit::optimize {

bool fold_constants(plan::Plan& plan);
bool merge_aggregates(plan::Plan& plan);
bool push_filters(plan::Plan& plan);
bool share_expressions(plan::Plan& plan);
bool drop_reorders(plan::Plan& plan);
bool prune_leftovers(plan::Plan& plan);  // Like prune_columns, but leaves the inputs as they are.

}  // namespace flowjit::optimize
