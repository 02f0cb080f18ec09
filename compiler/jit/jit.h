#pragma once

#include <memory>
#include <string>

#include "compiler/lower/physical_plan.h"
#include "compiler/plan/plan.h"
#include "runtime/engine.h"

namespace flowjit::jit {

struct Options {
  // Off: the general form of every stage, with no sharing, slices or wide loops.
  bool optimize = true;
  bool heeds_cuts = false;                        // Loops look at their batch's Cut after each row.
  const snapshot::Resumption* resumed = nullptr;  // What its engines will restore.
};

enum class Listing : uint8_t { Physical, Llvm, Assembly };

lower::PhysicalPlan lower(const plan::Plan& plan, Options options);

// Both throw std::runtime_error if LLVM fails.
std::unique_ptr<Executable> compile(std::shared_ptr<const plan::Plan> plan, Options options);
std::string explain(const plan::Plan& plan, Options options, Listing listing);

}  // namespace flowjit::jit
