#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "compiler/lower/physical_plan.h"

// The steps of `lower`.
namespace flowjit::lower {

using ColumnSet = std::set<plan::ColumnId>;

// Fills in every stage's ports.
void connect_stages(PhysicalPlan& plan);

// The columns of the joined row that are read, under their names after the join.
ColumnSet joined_columns(const PhysicalStage& stage, const plan::Join& join);
// Those of them that one side supplies, under their names on that side.
ColumnSet side_columns(const ColumnSet& joined, const plan::Join& join, size_t side);

// Each chooses the state of the stage at `index`; the stages before it are done.
void lower_window(PhysicalPlan& plan, size_t index, const plan::Window& window);
void lower_rolling(PhysicalPlan& plan, size_t index, const plan::Rolling& rolling);
// False if the stage is not of a kind that can work so.
bool lower_in_blocks(PhysicalPlan& plan, size_t index, const plan::Rolling& rolling);
void lower_distinct(PhysicalPlan& plan, size_t index, const plan::Distinct& distinct);
void lower_reorder(PhysicalPlan& plan, size_t index);
void lower_sort(PhysicalPlan& plan, size_t index, const plan::Sort& sort);
void lower_top(PhysicalPlan& plan, size_t index, const plan::Top& top);
void lower_join(PhysicalPlan& plan, size_t index, const plan::Join& join);

// After all the stages.
void plan_loops(PhysicalPlan& plan);
void choose_split(PhysicalPlan& plan);

}  // namespace flowjit::lower
