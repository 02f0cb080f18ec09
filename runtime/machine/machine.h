#pragma once

#include <cstddef>
#include <memory>

#include "runtime/engine.h"
#include "runtime/operators/spec.h"

namespace flowjit::operators {

class KeyShare;

// Gives an input's loops, compiling each when it is first asked for. Threads may share it.
class LoopSource {
 public:
  virtual ~LoopSource() = default;
  virtual Loop loop(size_t input, LoopKind kind) const = 0;
  // A large program's code is unoptimized until it has had enough rows, of which these are more.
  // Once this is false, `loop` gives better loops than before.
  virtual bool stays_a_draft_for(size_t rows) const = 0;
};

// The engine that runs generated code. `spec` and `loops` must outlive it.
std::unique_ptr<Engine> start_machine(const MachineSpec& spec, const LoopSource& loops,
                                      Effects& effects, KeyShare* share = nullptr);

}  // namespace flowjit::operators
