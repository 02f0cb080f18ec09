#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/lower/accumulator.h"
#include "compiler/lower/hopeless_rows.h"
#include "runtime/snapshot/contents.h"

// Aggregates, broken down into accumulators that they share: avg(x) reads the same sum and count as
// sum(x) and count(x) do.
namespace flowjit::lower {

// What Operands do with a row. Without a filter, a row with a null is just Skipped.
enum class Fate : uint8_t { Skipped, Taken, Null };

// The values that accumulators take from a row, and which rows they take.
struct Operands {
  std::vector<std::string> labels;
  plan::ExprPtr filter;
  std::vector<plan::ExprPtr> arguments;
  std::vector<plan::ExprPtr> rounding_errors;  // As in plan::Aggregate.
  bool counts_ticks = false;
  std::optional<size_t> step;  // As in plan::Aggregate.
  bool is_fresh = false;       // Restored rows do not have them.
  bool is_rebuilt = false;     // From the columns that `each` holds.

  // In a frame's row.
  state::Field taken;  // A Fate.
  std::vector<state::Field> values;
  std::vector<state::Field> errors;
};

struct Reading {
  const plan::Aggregate* aggregate = nullptr;
  const Accumulator* accumulator = nullptr;
  const Accumulator* count = nullptr;  // Of the rows that it took, where that matters.
  // Rows that a filter skips count toward `min_rows`. A frame that slides knows how many rows it
  // has, so there this is a CountNull, and otherwise a CountSkipped.
  const Accumulator* others = nullptr;
};

struct Aggregation {
  std::vector<Operands> operands;
  std::vector<std::unique_ptr<Accumulator>> accumulators;
  std::array<state::Layout, kGroups> groups;
  std::vector<Reading> readings;  // One for each aggregate.
  int64_t min_rows = 0;
  const Accumulator* flushed = nullptr;  // It tells if any row was flushed.
  state::Field rows;                     // The collection that `each` gives, in the first group.
  std::vector<RisingBar> bars;           // A row must clear them, once taken, to be put in `rows`.
  // Rows up to this time were held by an earlier stage without all their columns, so they too leave
  // a gap.
  int64_t unknown_until = kBeforeAll;

  const state::Layout& layout(Group group = Group::Mergeable) const {
    return groups[static_cast<size_t>(group)];
  }
  template <typename Test>
  bool any(Test test) const {
    return std::ranges::any_of(accumulators,
                               [&](const auto& each) { return std::invoke(test, *each); });
  }
  bool uses(AccumulatorKind kind) const;
  bool has(Accumulator::Restored restored) const;
  // Whether the totals of slices give those of a window, without the order of their rows.
  bool can_be_sliced() const;
  bool needs_arrival() const { return rows.exists() || any(&Accumulator::needs_arrival); }
};

struct AggregationOptions {
  MakeAccumulator make = nullptr;
  bool share = true;
  bool slides = false;      // Rows leave the frame one by one.
  bool read_often = false;  // At every row.
  // Totals are never saved, but made again and again from the rows' operands, so they must be quick
  // to start, copy and merge.
  bool is_refolded = false;
  bool tracks_flushed = false;
  int64_t min_rows = 0;

  const snapshot::Part* saved = nullptr;  // What the stage goes on from.
  std::string_view ring;  // If set, the totals are in the items of this ring of each entry.
  std::span<const plan::ColumnId> restored;  // The columns that it has of each row, with `each`.
  int64_t unknown_until = kBeforeAll;
  bool widens_blanks = false;  // As in snapshot::Conversion.
};

Aggregation plan_aggregation(std::span<const plan::Aggregate> aggregates,
                             const AggregationOptions& options);

// Names the field "NAME(LABEL)", for each of the labels.
state::Field labelled(state::Field field, std::span<const std::string> labels);

}  // namespace flowjit::lower
