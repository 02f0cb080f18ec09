#pragma once

#include <memory>
#include <string>
#include "compiler/jit/compile_cost.h"

namespace llvm {
class LLVMContext;
class MemoryBuffer;
class Module;
class TargetMachine;
}  // namespace llvm

namespace flowjit::jit {

// This CPU: it turns the code generator's IR into machine code. One thread may use it at a time.
class Target {
 public:
  Target();
  ~Target();

  std::unique_ptr<llvm::Module> create_module(llvm::LLVMContext& context) const;
  void set_effort(Effort effort);
  void optimize(llvm::Module& module) const;
  std::unique_ptr<llvm::MemoryBuffer> object_code(llvm::Module& module) const;
  std::string assembly(llvm::Module& module) const;

  llvm::TargetMachine& machine() const { return *machine_; }

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace flowjit::jit
