#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/plan/plan.h"

// What follows for each stage from its operation and the stages before it. A position is an index
// into Plan::stages; a side is an index into Stage::inputs.
namespace flowjit::plan {

using Keys = std::vector<ColumnId>;
using InputSet = std::bitset<kMaxInputs>;

// What is known of the times of the rows on an edge. Of a late port, nothing is.
struct RowOrder {
  // The position of the one Time stage that gave them, unless a window or the like made them anew.
  std::optional<size_t> time_stage;
  bool is_sorted =
      false;  // No row has an earlier time than one before it, unless it is behind the watermark.
  bool is_prompt = false;  // A row gets here as soon as it passes `time_stage`, or never.
};

struct StageProperties {
  std::vector<size_t> upstream;  // By side, the position of the stage that it reads.
  std::vector<size_t> readers;   // The positions that read any of its ports, once for each edge.

  // By side, the columns by which its state can be split. Nothing if it has no state.
  std::optional<std::array<Keys, 2>> keys;
  // How far its rows may lie behind its watermark. Nothing if they wait for the end of input.
  std::optional<int64_t> holdback = 0;
  // Rows wait for others, however long, and the watermark stays behind the first that does.
  bool waits_for_rows = false;
  std::array<LatePolicy, 2> late{};  // By side.
  bool is_ordered_by_key = false;    // A row is late only for what its own key has done.
  // It is a join that gives a left row as soon as both sides are past its range, rather than when
  // its own watermark, the lesser of theirs, has reached the row.
  bool answers_early = false;
  bool reads_arrival_time = false;  // What it gives can depend on when rows arrive.
  bool reads_clock = false;         // For that reason, or for timers, `idle` or `ahead`.

  // The rest is about the rows that it gives.
  InputSet inputs;            // Those of the plan that they come from.
  bool is_input_row = false;  // They have passed only Filter and Compute since their Source.
  bool may_flush = false;     // `flushed()` can be true of them.
  // The positions of the Source and Time stages that gave its rows their time.
  std::vector<size_t> time_sources;
  bool has_event_time = false;
  bool has_arrival_time = false;  // Some have the clock's time. A table's rows have neither.
  int64_t lag = 0;                // The greatest of the latest Time stages.
  // A `lag` lets them come out of order, and no stage has put them in any order since.
  bool is_disordered = false;
  RowOrder order;                       // On its main port.
  std::array<RowOrder, 2> input_order;  // By side.
};

// By position, in one pass. For a plan that is still growing, `known` is the last answer.
std::vector<StageProperties> properties_of(const Plan& plan,
                                           std::vector<StageProperties> known = {});

// Whether a row of the input can turn out bad, although its time is sound. It then leaves the
// watermark where it was.
bool may_be_rejected(const Plan& plan, size_t input, StageId time_stage);

}  // namespace flowjit::plan
