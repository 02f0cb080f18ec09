#pragma once

#include <vector>

#include "base/column_roles.h"
#include "compiler/plan/plan.h"

namespace flowjit::plan {

// By input, and then by column.
std::vector<std::vector<ColumnRole>> input_roles(const Plan& plan);

}  // namespace flowjit::plan
