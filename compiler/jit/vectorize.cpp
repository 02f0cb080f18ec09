#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/DemandedBits.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Vectorize/LoopVectorize.h>

#include "compiler/jit/target.h"

namespace flowjit::jit {
namespace {

template <typename... Analyses, typename Manager>
void add_analyses(Manager& manager) {
  (manager.registerPass([] { return Analyses(); }), ...);
}

}  // namespace

// PassBuilder would name these analyses itself, but it links in every pass that LLVM has.
void Target::vectorize(llvm::Function& function) const {
  llvm::ModuleAnalysisManager outer;
  add_analyses<llvm::ProfileSummaryAnalysis>(outer);
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([&] { return llvm::ModuleAnalysisManagerFunctionProxy(outer); });
  analyses.registerPass([&] { return machine_->getTargetIRAnalysis(); });
  add_analyses<llvm::AAManager, llvm::AssumptionAnalysis, llvm::DemandedBitsAnalysis,
               llvm::DominatorTreeAnalysis, llvm::LoopAccessAnalysis, llvm::LoopAnalysis,
               llvm::OptimizationRemarkEmitterAnalysis, llvm::PassInstrumentationAnalysis,
               llvm::ScalarEvolutionAnalysis, llvm::ShouldRunExtraVectorPasses,
               llvm::TargetLibraryAnalysis>(analyses);
  // Interleaving costs more in compile time than it gains.
  llvm::LoopVectorizePass(llvm::LoopVectorizeOptions().setInterleaveOnlyWhenForced(true))
      .run(function, analyses);
}

}  // namespace flowjit::jit
