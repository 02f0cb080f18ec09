#pragma once

#include <cstddef>
#include <optional>

namespace llvm {
class Module;
}

namespace flowjit::jit {

// LLVM optimizes a function in time that grows with the square of its size. So a large program
// starts as a draft, which is compiled in linear time and runs a few times slower.
enum class Effort : bool { Draft, Full };

struct CompileCost {
  Effort first_effort = Effort::Full;
  // After so many rows a draft has lost about the time that optimizing takes. None, if that would
  // hold up a running job for too long.
  std::optional<size_t> rows_to_pay_off;
};

// From the module's size alone, so that a query is compiled the same way on every run.
CompileCost estimate_cost(const llvm::Module& module);

}  // namespace flowjit::jit
