#include "compiler/optimize/optimize.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/verify.h"
#include "compiler/plan/state_heading.h"

namespace flowjit::optimize {
namespace {

constexpr auto kPasses = std::to_array<Pass>({
    // First, so that which input values are read, and can be bad, depends on no other pass.
    {"prune-columns", prune_columns},
    // Before any rewriting, which snapshots must not depend on.
    {"describe-state", [](plan::Plan& plan) { return describe_state(plan), false; }},
    // Early: what it folds can no longer fail, and expressions that it makes equal can be shared.
    {"fold-constants", fold_constants},
    {"merge-aggregates", merge_aggregates},
    {"push-filters", push_filters},
    // After pushing, so that no filter waits for a shared column.
    {"share-expressions", share_expressions},
    {"drop-reorders", drop_reorders},
    // Last: the others leave columns unread.
    {"prune-leftovers", prune_leftovers},
});

constexpr size_t kSettlingPasses = 2;

void verify_after(std::string_view step, const plan::Plan& plan) {
  if (const auto fault = find_fault(plan)) {
    throw std::logic_error(fmt::format("the plan is broken after {}: {}", step, *fault));
  }
}

}  // namespace

std::span<const Pass> passes() { return kPasses; }

std::vector<std::string_view> run_passes(plan::Plan& plan, const Options& options) {
  if (options.verify) verify_after("checking", plan);
  std::vector<std::string_view> changed;
  for (const Pass& pass : kPasses) {
    if (!options.rewrites && &pass == &kPasses[kSettlingPasses]) break;
    if (std::ranges::count(options.skipped, pass.name) > 0) continue;
    if (pass.run(plan)) changed.push_back(pass.name);
    if (options.verify) verify_after(pass.name, plan);
  }
  return changed;
}

plan::Plan optimize(plan::Plan plan) {
  run_passes(plan);
  return plan;
}

}  // namespace flowjit::optimize
