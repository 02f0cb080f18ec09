#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/plan/plan.h"

// Cuts a plan into parts, so that rows need to change tasks only between one part and the next.
// `time ts | key by k | window ... | sort by n` has three: a Local one, one Keyed by k, and a
// Single one. Savepoints hold state by part, so a query's cuts must never move.
namespace flowjit::partition {

enum class Placement : uint8_t {
  Local,   // It has no state, and runs wherever its rows are.
  Keyed,   // Rows with equal keys must meet.
  Single,  // All rows must meet.
};

struct PartInput {
  std::optional<size_t> part;  // None for a stream of the host.
  size_t index = 0;            // Of that part's outputs, or of the query's inputs.
  std::vector<size_t> keys;    // Among the fields of its rows.
  // The field for each column of the part's input. Fields that it does not read are left out.
  std::vector<size_t> fields;
  StageId source = 0;
  std::optional<StageId> time_stage;
  // Otherwise its rows are late ones or wait for the end, and the host's watermark is not about
  // them.
  bool follows_watermark = true;
};

struct PartOutput {
  std::optional<size_t> result;  // Of the query's outputs. None if it feeds other parts.
  bool timed = false;            // Its last column is the row's event time.
  bool follows_watermark = true;
};

struct Part {
  Placement placement = Placement::Local;
  std::vector<plan::ColumnId> keys;  // Of its first input.
  std::vector<PartInput> inputs;
  std::vector<PartOutput> outputs;
  std::optional<plan::Time> time;  // If it has the query's `time` stage.
  Span title;                      // Of its first stage with state, if it has one.
  // Where it first reads `flushed()` of rows that an earlier part may have marked. The mark does
  // not travel between parts.
  std::optional<Span> reads_lost_flush;
  plan::Plan plan;  // With no pass but prune-columns.
};

// Each part comes after those that feed it. `whole` has had no pass but prune_columns. With
// `keyed_inputs`, the host's streams are taken to be partitioned by the first key that their rows
// meet.
std::vector<Part> cut(const plan::Plan& whole, bool keyed_inputs);

}  // namespace flowjit::partition
