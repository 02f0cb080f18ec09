#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "compiler/plan/properties.h"

// Finds where rows must meet, for Flink's tasks and for threads alike.
// `time ts | key by k | window ... | sort by n` has three regions: a Local one, one Keyed by k, and
// a Single one.
namespace flowjit::partition {

enum class Placement : uint8_t {
  Local,   // It has no state, and runs wherever its rows are.
  Keyed,   // Rows with equal keys must meet.
  Single,  // All rows must meet.
};

// Stages between which no row changes tasks. Rows come in only at the first.
struct Region {
  size_t first = 0;  // A position.
  Placement placement = Placement::Local;
  plan::Keys keys;  // Of the first stage's left side.
};

// Each region comes after those that feed it.
struct Regions {
  std::vector<Region> all;
  std::vector<size_t> by_stage;

  const Region& of(size_t position) const { return all[by_stage[position]]; }
};

// What a stage asks of the region of its left side.
struct Demand {
  std::optional<plan::Keys> keys;  // Nothing if any rows will do.
  bool starts_a_region = false;    // Whatever its keys.
};

// `demand_of` is given a position and the regions so far. With `keyed_inputs`, the host's streams
// are taken to be partitioned by the first key that their rows meet.
Regions place(std::span<const plan::StageProperties> stages,
              const std::function<Demand(size_t, const Regions&)>& demand_of,
              bool keyed_inputs = false);

}  // namespace flowjit::partition
