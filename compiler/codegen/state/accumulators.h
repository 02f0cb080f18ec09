#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/codegen/values/expression.h"

// Code for the site's Aggregation. `totals` is the address of one group's record.
namespace flowjit::codegen {

// What a row gives one Intake.
struct Operands {
  ir::Value taken;
  ir::Value passes;  // The filter, whether or not a value is null.
  std::vector<Scalar> values;
  std::vector<ir::Value> errors;
};

// All that a row gives the accumulators.
struct Contribution {
  std::vector<Operands> intakes;
  ir::Value time;
  ir::Value arrival;
};

// It can reject the row, and changes no state. The arrival is the caller's to set.
Contribution evaluate_contribution(const Site& site, const Row& row);

void accumulate(const Site& site, lower::Group group, ir::Value totals, const Contribution& row);
// Whether `each` may have to give a row that has just been accumulated.
ir::Value is_worth_holding(const Site& site, ir::Value totals, const Contribution& row);
// Takes the oldest row out of the Undoable group.
void undo(const Site& site, ir::Value totals, const Contribution& row);
// Of the first group. Among rows of equal time, the source's came later. Its collections are spent.
void merge_totals(const Site& site, ir::Value target, ir::Value source);

using Totals = std::array<ir::Value, lower::kGroups>;

// The value of each aggregate. Their texts are copies. `rows` counts those of a frame that slides.
std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows = {});
ir::Value holds_flushed_row(const Site& site, ir::Value totals);

}  // namespace flowjit::codegen
