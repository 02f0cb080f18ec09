#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/plan/plan.h"

namespace flowjit::optimize {

// Rewrites the plan to one that gives the same rows, bad rows and late rows with less work.
plan::Plan optimize(plan::Plan plan);

struct Pass {
  std::string_view name;
  bool (*run)(plan::Plan&);  // Whether it changed the plan.
};

// In the order in which they run. Each is right without the others.
std::span<const Pass> passes();

struct Options {
  std::vector<std::string_view> skipped;  // Names of passes.
  // Otherwise it only settles which columns are read, and what snapshots call the state.
  bool rewrites = true;
  // Throws std::logic_error, naming the pass, if one breaks the plan.
#ifdef NDEBUG
  bool verify = false;
#else
  bool verify = true;
#endif
};

// Optimizes in place, and returns the names of the passes that changed the plan.
std::vector<std::string_view> run_passes(plan::Plan& plan, const Options& options = {});

// The pass that settles InputColumn::used, and so which unreadable values make bad rows.
bool prune_columns(plan::Plan& plan);

}  // namespace flowjit::optimize
