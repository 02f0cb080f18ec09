#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/plan/plan.h"

// What follows for each stage from its operation and the stages before it.
namespace flowjit::plan {

struct StageProperties {
  // How far its rows may lie behind its watermark. Nothing if they wait for the end of input.
  std::optional<int64_t> holdback = 0;
  // The positions of the Source and Time stages that gave its rows their time.
  std::vector<size_t> time_sources;
  bool has_event_time = false;
};

// In the order of Plan::stages, in one pass.
std::vector<StageProperties> properties_of(const Plan& plan);

}  // namespace flowjit::plan
