#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/partition/placement.h"

// Makes a plan of each region, for a host that moves rows between them itself. Savepoints hold
// state by part, so a query's cuts must never move.
namespace flowjit::partition {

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
