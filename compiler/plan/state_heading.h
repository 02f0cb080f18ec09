#pragma once

#include "compiler/plan/plan.h"

namespace flowjit::plan {

// Gives a heading to each stage that has state. It comes before any rewriting, so that snapshots
// say what the query holds, whatever a plan makes of it. Stored snapshots have these words.
void describe_state(Plan& plan);

}  // namespace flowjit::plan
