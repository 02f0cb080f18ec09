#pragma once

#include <string>
#include <utility>
#include <vector>

#include "flowjit/flowjit.hpp"
#include "tests/properties/scenario.h"

namespace flowjit::properties {

enum class Engine : uint8_t {
  Interpreter,
  Unoptimized,
  Optimized,
  Fixed /* With FLOWJIT_FIXED_QUERY. */
};

// The query may call `edited()`, which gives the flag.
Program compile(const Scenario& scenario, Engine engine, const bool* is_edited = nullptr);

struct Feeding {
  int64_t largest_batch = 1 << 20;
  bool odd_batches = false;  // Of random sizes up to the largest, and with offsets.
  int restarts = 0;          // About this many times, a new instance goes on from a snapshot.
  std::span<const Program> successors;  // If there are any, each restart is in one of them.
  // Once this many events are played, either the flag is set or the run is upgraded.
  size_t edit_after = SIZE_MAX;
  bool* is_edited = nullptr;
  const Program* edited = nullptr;
  std::vector<int64_t> threads{1};  // For each instance in turn.
  size_t morsel_rows = 0;
  bool keeps_rejects = true;
  size_t partitions = 1;  // Of each stream. Runs of rows go to them in turn.
  uint64_t seed = 0;
};

struct Outcome {
  // By output. A row's first cell counts the pauses before it.
  std::vector<std::vector<Cells>> rows;
  std::vector<std::pair<size_t, int64_t>> rejects;  // Inputs and labels.
  std::string reasons;
  std::string late_rows;
  std::string error;
  std::string upgrade;    // Its report, or why it was refused.
  int64_t last_step = 0;  // The count of pauses before the end, or the error.
  std::string leftovers;  // Stages that hold state after the end of input.
};

Outcome run(const Program& program, const Scenario& scenario, const Feeding& feeding);
// How runs on 2, 3 and 8 threads with small morsels, or with restarts from one number of threads to
// another, differ from `alone`.
std::string difference_on_threads(const Program& program, const Scenario& scenario,
                                  const Outcome& alone, uint64_t seed, Feeding feeding = {});

}  // namespace flowjit::properties
