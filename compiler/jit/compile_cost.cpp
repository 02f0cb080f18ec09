#include "compiler/jit/compile_cost.h"

#include <llvm/IR/Module.h>

namespace flowjit::jit {

CompileCost estimate_cost(const llvm::Module& module) {
  constexpr double kSecondsToOptimize = 8e-6;    // An instruction of a small function.
  constexpr double kDoublingSize = 12'000;       // In a function this large, it takes twice that.
  constexpr double kSecondsLostInDraft = 2e-10;  // For each instruction and row.
  constexpr double kUnnoticedSeconds = 0.1;
  constexpr double kLongestPauseSeconds = 4;

  double instructions = 0;
  double seconds = 0;
  for (const llvm::Function& function : module) {
    const double size = function.getInstructionCount();
    instructions += size;
    seconds += size * kSecondsToOptimize * (1 + size / kDoublingSize);
  }
  if (seconds <= kUnnoticedSeconds) return {};
  if (seconds > kLongestPauseSeconds) return {Effort::Draft};
  return {Effort::Draft, static_cast<size_t>(seconds / (instructions * kSecondsLostInDraft))};
}

}  // namespace flowjit::jit
