#pragma once

#include <cstddef>

#include "runtime/operators/context.h"

namespace flowjit::operators {

// Gives an input's loops, compiling each when it is first asked for. Threads may share it. In a
// sharded plan, the fragments after the head are numbered on from the inputs.
class LoopSource {
 public:
  virtual ~LoopSource() = default;
  virtual Loop loop(size_t input, LoopKind kind) const = 0;
  // A large program's code is unoptimized until it has had enough rows, of which these are more.
  // Once this is false, `loop` gives better loops than before.
  virtual bool stays_a_draft_for(size_t rows) const = 0;
};

}  // namespace flowjit::operators
