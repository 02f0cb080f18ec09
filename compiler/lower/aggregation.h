#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/plan/plan.h"
#include "runtime/state/layout.h"

// Aggregates, broken down into accumulators that they share: avg(x) reads the same sum and count as
// sum(x) and count(x) do.
namespace flowjit::lower {

// What an Intake does with a row. Without a filter, a row with a null is just Skipped.
enum class Fate : uint8_t { Skipped, Taken, Null };

// The values that accumulators take from a row, and which rows they take.
struct Intake {
  std::string name;
  plan::ExprPtr filter;
  std::vector<plan::ExprPtr> arguments;
  std::vector<plan::ExprPtr> rounding_errors;  // As in plan::Aggregate.
  // In an item of a History.
  state::Field taken;  // A Fate.
  std::vector<state::Field> values;
  std::vector<state::Field> errors;
};

// The comments list each kind's fields.
enum class AccumulatorKind : uint8_t {
  Count,           // count
  CountSkipped,    // count, of the rows that the filter skips
  CountNull,       // count, of those that pass it and have a null
  ExactSum,        // sum, a word wider than its values
  FloatSum,        // sum
  CompensatedSum,  // sum, error
  Min,             // value
  Max,             // value
  First,           // value, time
  Last,            // value, time
  ArgMin,          // value, by, arrival
  ArgMax,          // value, by, arrival
  Moments,         // count, mean, squares; with rounding errors, the origin of the mean
  Comoments,       // count, the mean and squares of x, those of y, products; origins likewise
  User,            // count, then its state
  Collection,      // collection
};

// How an accumulator lets go of the rows that leave a sliding frame. Where none leave, all are in
// the first group.
enum class Group : uint8_t { Mergeable, Undoable, Recomputed };
inline constexpr size_t kGroups = 3;

struct Accumulator {
  AccumulatorKind kind = AccumulatorKind::Count;
  Group group = Group::Mergeable;
  size_t intake = 0;
  const plan::Aggregate* aggregate = nullptr;  // The first that needed it.
  std::vector<state::Field> fields;            // In its group's layout.
};

struct Reading {
  const plan::Aggregate* aggregate = nullptr;
  size_t accumulator = 0;
  std::optional<size_t> count;  // Of the rows that it took, where that matters.
  // Rows that a filter skips count toward `min_rows`. A frame that slides knows how many rows it
  // has, so there this is a CountNull, and otherwise a CountSkipped.
  std::optional<size_t> others;
};

struct Aggregation {
  std::vector<Intake> intakes;
  std::vector<Accumulator> accumulators;
  std::array<state::Layout, kGroups> groups;
  std::vector<Reading> readings;  // One for each aggregate.
  int64_t min_rows = 0;
  std::optional<size_t> flushed;  // The accumulator that tells if any row was flushed.
  state::Field rows;              // The collection that `each` gives, in the first group.
  // The Min or Max accumulator whose value a row must have, once taken, to be put in `rows`.
  std::optional<size_t> sought;

  const state::Layout& layout(Group group = Group::Mergeable) const {
    return groups[static_cast<size_t>(group)];
  }
  bool uses(AccumulatorKind kind) const;
  // Whether totals can be copied and merged at a cost that does not grow with their rows.
  bool is_mergeable() const;
  bool needs_arrival() const;
};

struct AggregationOptions {
  bool share = true;
  bool slides = false;      // Rows leave the frame one by one.
  bool read_often = false;  // At every row.
  bool counts_all = false;  // Even where a null total would show that no row was taken.
  bool tracks_flushed = false;
  int64_t min_rows = 0;
};

Aggregation plan_aggregation(std::span<const plan::Aggregate> aggregates, const plan::Plan& plan,
                             const AggregationOptions& options);

}  // namespace flowjit::lower
