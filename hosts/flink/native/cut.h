#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/check/query.h"

// Cuts a plan into parts, each of which runs as one Flink operator.
namespace flowjit::flink {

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
  // Otherwise its rows are late ones or wait for the end, and Flink's watermark is not about them.
  bool follows_watermark = true;
};

struct PartOutput {
  std::optional<size_t> result;  // Of the query's outputs. None if it feeds other parts.
  bool timed = false;            // Its last column is the row's event time.
  bool follows_watermark = true;
};

struct Part {
  Placement placement = Placement::Local;
  std::vector<PartInput> inputs;
  std::vector<PartOutput> outputs;
  std::optional<plan::Time> time;  // If it has the query's `time` stage.
  Span title;                      // Of its first stage with state, if it has one.
  plan::Plan plan;                 // Optimized.
};

// Each part comes after those that feed it. With `keyed_inputs`, the host's streams are taken to be
// partitioned by the first key that their rows meet. Throws for what cannot run in parts.
std::vector<Part> cut(const Query& query, const plan::Plan& whole, bool keyed_inputs);

}  // namespace flowjit::flink
