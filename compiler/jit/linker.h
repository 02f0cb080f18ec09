#pragma once

#include <memory>
#include <string>

namespace llvm {
class MemoryBuffer;
}

namespace flowjit::jit {

// Holds one program's machine code, and frees it when destroyed. The code sees the runtime's
// primitives and a few C functions, and nothing else in the process.
class Linker {
 public:
  Linker();
  ~Linker();

  void add(std::unique_ptr<llvm::MemoryBuffer> object);

  template <typename Function>
  Function find(const std::string& name) {
    return reinterpret_cast<Function>(address_of(name));
  }

 private:
  void* address_of(const std::string& name);

  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace flowjit::jit
