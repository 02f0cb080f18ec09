#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "compiler/plan/expr.h"
#include "runtime/state/layout.h"

namespace flowjit::codegen {
struct Addition;
struct Merging;
struct Readout;
struct Scalar;
}  // namespace flowjit::codegen

namespace flowjit::lower {

enum class AccumulatorKind : uint8_t {
  Count,
  CountSkipped,  // The rows that the filter skips.
  CountNull,     // Those that pass it and have a null.
  ExactSum,
  FloatSum,
  CompensatedSum,
  Min,
  Max,
  First,
  Last,
  ArgMin,
  ArgMax,
  Moments,
  Comoments,
  User,
  Collection,
};

// How an accumulator lets go of the rows that leave a sliding frame. Where none leave, all are in
// the first group.
enum class Group : uint8_t { Mergeable, Undoable, Recomputed };
inline constexpr size_t kGroups = 3;

// A running total that aggregates share. Each kind is one class in codegen/state/accumulators.cpp,
// which names its fields and what they start as, and writes the code for the three steps below.
class Accumulator {
 public:
  // What a restored entry has of it.
  enum class Restored : uint8_t {
    Whole,
    Rebuilt,  // From the entry's rows.
    Partial,  // It lacks earlier rows for as long as `gap` is set, and then its aggregates are
              // null.
  };

  struct Request {
    AccumulatorKind kind;
    const plan::Aggregate& aggregate;  // The first that needs it.
    bool is_running;                   // It is read at every row, and no row leaves it.
    bool is_refolded;                  // As in AggregationOptions.
  };

  virtual ~Accumulator() = default;
  virtual void add(const codegen::Addition& row) const = 0;
  // Among rows of equal time, the source's came later. Its collections are spent.
  virtual void merge(const codegen::Merging& totals) const = 0;
  virtual codegen::Scalar result(const codegen::Readout& totals) const = 0;

  bool is_count() const { return kind <= AccumulatorKind::CountNull; }
  // Whether its result can depend on how rows were grouped before they were merged.
  bool depends_on_grouping() const {
    using enum AccumulatorKind;
    return kind == FloatSum || kind == CompensatedSum || kind == Moments || kind == Comoments ||
           kind == User;
  }
  // Merging it gives the bits that its rows would, and leaves the source as it was.
  bool is_exact() const { return !depends_on_grouping() && kind != AccumulatorKind::Collection; }

  // Its kind says these.
  std::vector<state::Field*> fields;
  size_t vital_fields = 1;       // The others can start afresh if a snapshot lacks them.
  bool takes_every_row = false;  // Also those that give it no values.
  bool can_take_zero = false;    // In place of such a row, which saves a branch.
  bool needs_time = false;
  bool needs_arrival = false;

  // Lowering says these.
  AccumulatorKind kind = AccumulatorKind::Count;
  const plan::Aggregate* aggregate = nullptr;
  size_t operands = 0;
  std::vector<std::string> labels;  // Of the operands, as each of its aggregates wrote them.
  Group group = Group::Mergeable;
  Restored restored = Restored::Whole;
  state::Field gap;  // In the first group.
};

using MakeAccumulator = std::unique_ptr<Accumulator> (*)(const Accumulator::Request&);

}  // namespace flowjit::lower
