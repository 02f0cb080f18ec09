#include "compiler/jit/linker.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "runtime/machine/primitives.h"

namespace flowjit::jit {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw std::runtime_error("LLVM: " + llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

Int128 divide_wide(Int128 a, Int128 b) { return a / b; }
Int128 remainder_wide(Int128 a, Int128 b) { return a % b; }
double round_down(double value) { return std::floor(value); }
double round_up(double value) { return std::ceil(value); }

orc::SymbolMap visible_symbols(orc::ExecutionSession& session) {
  orc::SymbolMap symbols;
  const auto add = [&](std::string_view name, auto* address) {
    symbols[session.intern(name)] = {
        orc::ExecutorAddr(reinterpret_cast<uintptr_t>(address)),
        llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable};
  };
  for (const primitives::Primitive& primitive : primitives::table()) {
    add(primitive.name, primitive.address);
  }
  add("flowjit.compare_parts", &primitives::compare_parts);
  // LLVM calls these for operations that the CPU lacks.
  add("memcpy", &std::memcpy);
  add("memmove", &std::memmove);
  add("memset", &std::memset);
  add("memcmp", &std::memcmp);
  add("bcmp", &std::memcmp);
  add("floor", &round_down);
  add("ceil", &round_up);
  add("__divti3", &divide_wide);
  add("__modti3", &remainder_wide);
  // It may choose the unsigned forms where it knows that neither operand is negative.
  add("__udivti3", &divide_wide);
  add("__umodti3", &remainder_wide);
  return symbols;
}

}  // namespace

struct Linker::Session {
  orc::ExecutionSession execution{checked(orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))};
  orc::ObjectLinkingLayer layer{execution};
  orc::JITDylib& library = execution.createBareJITDylib("query");
  std::string error;

  ~Session() { llvm::consumeError(execution.endSession()); }
};

Linker::Linker() : session_(std::make_unique<Session>()) {
  session_->execution.setErrorReporter(
      [this](llvm::Error error) { session_->error = llvm::toString(std::move(error)); });
  check(session_->library.define(orc::absoluteSymbols(visible_symbols(session_->execution))));
}

Linker::~Linker() = default;

void Linker::add(std::unique_ptr<llvm::MemoryBuffer> object) {
  check(session_->layer.add(session_->library, std::move(object)));
}

void* Linker::address_of(const std::string& name) {
  auto symbol = session_->execution.lookup({&session_->library}, name);
  if (symbol) return symbol->getAddress().toPtr<void*>();
  throw std::runtime_error("LLVM: " + llvm::toString(symbol.takeError()) + "; " + session_->error);
}

}  // namespace flowjit::jit
