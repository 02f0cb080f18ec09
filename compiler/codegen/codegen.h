#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "compiler/codegen/site.h"
#include "compiler/lower/physical_plan.h"

namespace llvm {
class Module;
}

namespace flowjit::codegen {

// For lower::Options.
std::unique_ptr<lower::Accumulator> make_accumulator(const lower::Accumulator::Request& request);

using Names = std::set<std::string>;

// Writes every stage's hooks and each input's dense loop. Returns the names of all its functions.
Names write_program(llvm::Module& module, const lower::PhysicalPlan& plan,
                    std::vector<LinkedHook>& hooks);

// Writes another of an input's loops, which calls the functions of the `program`. Returns those and
// the ones that it added.
Names write_loop(llvm::Module& module, const lower::PhysicalPlan& plan, const Names& program,
                 size_t input, operators::LoopKind kind);

std::string loop_name(size_t input, operators::LoopKind kind);

}  // namespace flowjit::codegen
