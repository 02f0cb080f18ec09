#pragma once

#include <bitset>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "compiler/plan/plan.h"

// What an instance must know of how time flows through a plan.
namespace flowjit::embed {

// The rows that a stage gives.
struct Lineage {
  std::bitset<plan::kMaxInputs> inputs;  // Which they come from.
  bool arrival_time = false;             // Some have the clock's time.
  bool unchanged = true;                 // Only filters and new columns since one input.
  int64_t lag = 0;                       // The greatest of the latest `time` stages.
};

struct IdleStage {
  StageId id = 0;
  int64_t after = 0;
  std::bitset<plan::kMaxInputs> inputs;
  std::bitset<plan::kMaxInputs> partners;  // The other inputs, whose rows meet its own.
};

struct Timing {
  std::map<StageId, Lineage> lineage;
  // By input: the `time` stages that see its own rows.
  std::vector<std::vector<StageId>> time_stages;
  std::vector<IdleStage> idle_stages;
  TimeRange event_times{};
  bool arrival_time_matters = false;
  bool reads_clock = false;
};

Timing analyze_timing(const plan::Plan& plan);

const plan::Stage& find_stage(const plan::Plan& plan, StageId id);

// The column of the input that nothing sees before a `time` stage has checked its range.
std::optional<plan::ColumnId> checked_time_column(const plan::Plan& plan, size_t input);

}  // namespace flowjit::embed
