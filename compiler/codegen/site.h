#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/codegen/ir/ir.h"
#include "compiler/lower/physical_plan.h"
#include "runtime/machine/primitives.h"

namespace flowjit::codegen {

class QuietStretch;
class SinkWriter;

// What an input's loop keeps in registers. It is empty while any other function is written.
struct LoopState {
  const QuietStretch* quiet = nullptr;
  const SinkWriter* sink = nullptr;
  std::vector<ir::Value> block_totals;  // Cursor::totals
  ir::Value rows_done;
};

// One LLVM module in the making.
struct Unit {
  llvm::Module& module;
  const lower::PhysicalPlan& plan;
  std::set<std::string> defined;  // Here, or in the program's first module.
  // Functions that are called and not yet written. They wait, so that the stack stays shallow.
  std::vector<std::function<void()>> unwritten;
  LoopState loop;
};

// A place in generated code that does one stage's work.
class Site {
 public:
  using Writer = std::function<void(const Site&)>;

  Site(Unit& unit, ir::Function& code, size_t index) : unit_(&unit), code_(&code), index_(index) {}

  Unit& unit() const { return *unit_; }
  ir::Function& code() const { return *code_; }
  size_t index() const { return index_; }
  Site at_stage(size_t index) const { return {*unit_, *code_, index}; }

  const plan::Plan& plan() const { return *unit_->plan.logical; }
  const lower::PhysicalStage& stage() const { return unit_->plan.stages[index_]; }
  const plan::Operation& operation() const { return stage().logical->operation; }
  // These two give null if the stage is of another kind.
  template <typename Operation>
  const Operation* as() const {
    return std::get_if<Operation>(&operation());
  }
  template <typename Spec>
  const Spec* spec() const {
    return std::get_if<Spec>(&unit_->plan.machine.stages[index_].state);
  }

  // Every generated function takes the context first.
  ir::Value context() const { return code_->parameter(0); }
  ir::Value clock() const { return context().at(offsetof(operators::Context, clock)).load(); }
  // The address of a member of the stage's Cursor.
  ir::Value cursor(size_t member) const {
    return context().at(static_cast<int64_t>(operators::cursor_offset(index_) + member));
  }
  ir::Value watermark() const;
  ir::Value table() const {
    return cursor(offsetof(operators::Cursor, table)).load(ir::Kind::Pointer);
  }
  ir::Value address(const void* pointer) const { return code_->address(pointer); }

  // Calls a primitive, and returns from the function if the run has failed.
  template <typename Result, typename... Parameters, typename... Arguments>
  ir::Value call(Result (*primitive)(operators::Stage&, Parameters...),
                 Arguments... arguments) const {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments));
    return call_primitive(reinterpret_cast<const void*>(primitive), {arguments...});
  }

  // Likewise calls a function of this stage, which `write` defines later, once. Its parameters
  // are the context and then the arguments.
  void call_outlined(std::string_view role, const std::vector<ir::Value>& arguments,
                     const Writer& write) const;
  // The same, for one that does not need the watermarks to be up to date.
  void call_timeless(std::string_view role, const std::vector<ir::Value>& arguments,
                     const Writer& write) const;

 private:
  void settle_time() const;
  ir::Value call_primitive(const void* function, std::vector<ir::Value> arguments) const;
  void return_if_failed() const;

  Unit* unit_;
  ir::Function* code_;
  size_t index_;
};

void define_hook(Unit& unit, size_t stage, operators::Hook hook, const Site::Writer& write);

}  // namespace flowjit::codegen
