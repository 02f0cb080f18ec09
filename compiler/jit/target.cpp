#include "compiler/jit/target.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <llvm/CodeGen/Passes.h>
#include <llvm/Pass.h>
#include <mutex>
#include <stdexcept>
#include <type_traits>

namespace flowjit::jit {
namespace {

// As LLVM's functions take one.
using Triple = std::conditional_t<LLVM_VERSION_MAJOR >= 21, llvm::Triple, std::string>;

std::unique_ptr<llvm::TargetMachine> host_machine() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  const Triple triple(llvm::sys::getProcessTriple());
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw std::runtime_error("LLVM has no code generator here: " + error);
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.AddFeature(feature.getKey(), feature.getValue());
  }
  llvm::TargetOptions options;
  // A fused multiply-add would make float results depend on the CPU.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, llvm::sys::getHostCPUName(), features.getString(), options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

// The CPU orders instructions itself, and LLVM takes quadratic time to do so in a long block.
class PassesWithoutScheduler final : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* given) override {
    std::unique_ptr<llvm::Pass> pass(given);
    if (pass->getPassID() != &llvm::MachineSchedulerID) PassManager::add(pass.release());
  }
};

llvm::SmallString<0> emit(llvm::TargetMachine& machine, llvm::Module& module,
                          llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  PassesWithoutScheduler passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    throw std::runtime_error("LLVM cannot write code for this machine");
  }
  passes.run(module);
  return bytes;
}

}  // namespace

Target::Target() : machine_(host_machine()) {}

Target::~Target() = default;

std::unique_ptr<llvm::Module> Target::create_module(llvm::LLVMContext& context) const {
  auto module = std::make_unique<llvm::Module>("query", context);
  module->setTargetTriple(Triple(llvm::sys::getProcessTriple()));
  module->setDataLayout(machine_->createDataLayout());
  return module;
}

void Target::set_effort(Effort effort) {
  machine_->setOptLevel(effort == Effort::Draft ? llvm::CodeGenOptLevel::None
                                                : llvm::CodeGenOptLevel::Default);
}

std::unique_ptr<llvm::MemoryBuffer> Target::object_code(llvm::Module& module) const {
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      emit(*machine_, module, llvm::CodeGenFileType::ObjectFile), false);
}

std::string Target::assembly(llvm::Module& module) const {
  return emit(*machine_, module, llvm::CodeGenFileType::AssemblyFile).str().str();
}

}  // namespace flowjit::jit
