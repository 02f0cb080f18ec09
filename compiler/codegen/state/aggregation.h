#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"

// Code for the site's Aggregation. `totals` is the address of one group's record.
namespace flowjit::codegen {

// What a row gives one lower::Operands.
struct Operands {
  ir::Value taken;
  ir::Value passes;  // The filter, whether or not a value is null.
  std::vector<Scalar> values;
  std::vector<ir::Value> errors;
};

// All that a row gives the accumulators.
struct Contribution {
  std::vector<Operands> operands;
  ir::Value time;
  ir::Value arrival;
};

Operands evaluate_operands(const Scope& scope, const lower::Operands& operands);
// It can reject the row, and changes no state. The arrival is the caller's to set.
Contribution evaluate_contribution(const Site& site, const Row& row);

// Which of a group's accumulators to work on.
enum class Only : uint8_t { All, Rebuilt };
void accumulate(const Site& site, lower::Group group, ir::Value totals, const Contribution& row,
                Only only = Only::All);
// Whether `each` may have to give a row that has just been accumulated.
ir::Value is_worth_holding(const Site& site, ir::Value totals, const Contribution& row);
// Takes the oldest row out of the Undoable group.
void undo(const Site& site, ir::Value totals, const Contribution& row);
// Of the first group. Among rows of equal time, the source's came later. Its collections are spent.
void merge_totals(const Site& site, ir::Value target, ir::Value source, Only only = Only::All);

// What a lower::Accumulator's three steps work on.
struct Record {
  const Site& site;
  ir::Value totals;

  ir::Function& code() const { return site.code(); }
  ir::Value operator[](const state::Field& field) const { return load_raw(totals, field); }
  void set(const state::Field& field, ir::Value value) const { store_raw(totals, field, value); }
  void increase(const state::Field& field, ir::Value by) const {
    const ir::Value old = (*this)[field];
    set(field, old + by.to(old.kind()));
  }
};
struct Addition : Record {
  const Operands& operands;
  const Contribution& row;
};
struct Merging : Record {
  Record source;
};
struct Readout : Record {
  const plan::Aggregate& aggregate;
  ir::Value count;    // Of the rows taken, for a sum or an average.
  ir::Value is_null;  // Whatever the total is, so nothing about that may fail.
};

using Totals = std::array<ir::Value, lower::kGroups>;

// The value of each aggregate. Their texts are copies. `rows` counts those of a frame that slides.
std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows = {});
ir::Value holds_flushed_row(const Site& site, ir::Value totals);

}  // namespace flowjit::codegen
