#pragma once

#include <memory>

#include "runtime/machine/machine.h"

namespace flowjit::operators {

// A machine for each thread. Each takes every row, and works out the aggregates of its own keys.
// `spec` has a split; it, `loops` and `threads` must outlive the engine.
std::unique_ptr<Engine> start_split_machine(const MachineSpec& spec, const LoopSource& loops,
                                            const Threads& threads, Effects& effects);

}  // namespace flowjit::operators
