#pragma once

#include "compiler/check/planner.h"

namespace flowjit::check {

// Gives a join the aggregates after its `with`, and `left` their columns. Its condition, and any
// operand that can fail, become stages of the right side, where a bad row can still be rejected.
void add_window_aggregates(Planner& planner, const syntax::Stage& stage, Relation& left,
                           Relation& right, plan::Join& join);

}  // namespace flowjit::check
