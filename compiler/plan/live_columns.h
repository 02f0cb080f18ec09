#pragma once

#include <array>
#include <set>
#include <vector>

#include "compiler/plan/plan.h"

namespace flowjit::plan {

// By Port, the columns of its rows that some later stage reads.
using LiveColumns = std::array<std::set<ColumnId>, 3>;

// In the order of Plan::stages.
std::vector<LiveColumns> live_columns(const Plan& plan);

}  // namespace flowjit::plan
