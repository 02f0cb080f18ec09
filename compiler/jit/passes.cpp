#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include <llvm/IR/Instructions.h>
#include <ranges>
#include <stdexcept>
#include <vector>

#include "compiler/jit/target.h"

namespace flowjit::jit {
namespace {

// Even unoptimized, LLVM takes quadratic time over some instructions in a long block.
void split_long_blocks(llvm::Function& function) {
  constexpr size_t kLongest = 100;
  std::vector<llvm::Instruction*> starts;
  for (llvm::BasicBlock& block : function) {
    size_t length = 0;
    for (llvm::Instruction& instruction : block) {
      if (!llvm::isa<llvm::AllocaInst>(instruction) && ++length % kLongest == 0)
        starts.push_back(&instruction);
    }
  }
  // From the end, so that each instruction is moved once.
  for (llvm::Instruction* start : std::views::reverse(starts))
    start->getParent()->splitBasicBlock(start);
}

}  // namespace

// The code generator has already fused and specialised, so a few passes do what O2 would.
void Target::optimize(llvm::Module& module) const {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) throw std::runtime_error("invalid LLVM IR: " + faults);

  if (machine_->getOptLevel() == llvm::CodeGenOptLevel::None) {
    for (llvm::Function& function : module) split_long_blocks(function);
    return;
  }
  llvm::legacy::FunctionPassManager passes(&module);
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass(true));
  passes.add(llvm::createInstructionCombiningPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.doInitialization();
  for (llvm::Function& function : module) passes.run(function);
  passes.doFinalization();
}

}  // namespace flowjit::jit
