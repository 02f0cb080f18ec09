#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"

// Code for the site's Aggregation. `totals` is the address of one group's record.
namespace flowjit::codegen {

// Where a record is. That of a frame in lanes has every field widened, and code works either on all
// of its lanes or on one.
struct Place {
  // NOLINTNEXTLINE(google-explicit-constructor): most records are plain.
  Place(ir::Value totals = {}) : totals(totals) {}
  static Place in_lanes(ir::Value totals, ir::Value lane) {
    Place place(totals);
    place.lane = lane;
    place.is_wide = !lane.exists();
    return place;
  }

  ir::Value operator[](const state::Field& field) const;
  void set(const state::Field& field, ir::Value value) const;

  ir::Value totals;
  ir::Value lane;
  bool is_wide = false;
};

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

// With `only_if`, that is one more filter.
Operands evaluate_operands(const Scope& scope, const lower::Operands& operands,
                           ir::Value only_if = {});
// It can reject the row, and changes no state. The arrival is the caller's to set.
Contribution evaluate_contribution(const Site& site, const Row& row);

// Which of a group's accumulators to work on.
enum class Only : uint8_t { All, Rebuilt, Uncollected, Uncounted, Exact, Inexact };
void accumulate(const Site& site, lower::Group group, Place totals, const Contribution& row,
                Only only = Only::All);
// Whether `each` may have to give a row that has just been accumulated.
ir::Value is_worth_holding(const Site& site, ir::Value totals, Row row);
// Takes the oldest row out of the Undoable group.
void undo(const Site& site, ir::Value totals, const Contribution& row);
// Of the first group. Among rows of equal time, the source's came later. Its collections are spent.
void merge_totals(const Site& site, Place target, Place source, Only only = Only::All);

// What a lower::Accumulator's three steps work on.
struct Record : Place {
  const Site& site;

  ir::Function& code() const { return site.code(); }
  void increase(const state::Field& field, ir::Value by) const {
    const ir::Value old = (*this)[field];
    set(field, old + by.to(old.kind()));
  }
};
// `usual`, or where the condition holds what `rare` gives.
ir::Value unless_rare(const Site& site, ir::Value condition, ir::Value usual,
                      const std::function<ir::Value()>& rare);

// The float nearest to a sum of any width, divided by `count` and by 10 to the `scale`.
ir::Value exact_mean(const Site& site, ir::Value sum, ir::Value count, int scale);
inline constexpr const char* kIntSumOverflow =
    "overflow: the sum does not fit in 64 bits; sum decimals or floats instead";
// Null for a kind whose usual form serves.
std::unique_ptr<lower::Accumulator> make_refolded_accumulator(
    const lower::Accumulator::Request& request);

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

// For the first group, where that owns no memory. `new_totals` gives blank ones on the stack.
Place new_totals(const Site& site, bool is_wide = false);
void blank_totals(const Site& site, Place totals);
void copy_totals(const Site& site, Place target, Place source);

// To and from a lower::Fate.
ir::Value fate_of(const lower::Operands& fields, const Operands& operands);
Operands operands_of_fate(ir::Value fate);
// A row's operands, as a frame keeps them among its other fields.
// None of them is a text.
void store_operands(const lower::Operands& fields, const Operands& operands,
                    const std::function<void(const state::Field&, ir::Value)>& store);
Operands load_operands(const lower::Operands& fields,
                       const std::function<ir::Value(const state::Field&)>& load);

// The same in an item of a ring, where they may be texts.
void store_operands(const Site& site, ir::Value item, const lower::Operands& fields,
                    const Operands& operands);
void store_contribution(const Site& site, ir::Value item, const Contribution& row);
std::vector<Operands> load_contribution(const Site& site, ir::Value item);

using Totals = std::array<Place, lower::kGroups>;

// The value of each aggregate. Their texts are copies. `rows` counts those of a frame that slides.
std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows = {});
Scalar read_aggregate(const Site& site, Place totals, size_t index);
ir::Value holds_flushed_row(const Site& site, ir::Value totals);

}  // namespace flowjit::codegen
