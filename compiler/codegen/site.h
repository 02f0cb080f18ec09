#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/codegen/ir/ir.h"
#include "compiler/lower/physical_plan.h"
#include "runtime/machine/primitives.h"

namespace flowjit::codegen {

using operators::AsofCursor;
using operators::Cursor;
using operators::GridCursor;
using operators::JoinCursor;
using operators::LaneCursor;
using operators::ReplicaContext;
using operators::SinkCursor;
using operators::TimeCursor;
using operators::TwoSidedCursor;

class QuietStretch;
struct Row;

// While code is written for several rows at once. It changes no state until it has worked out all
// that can fail, and leaves anything rare to the loop that takes one row at a time.
struct WideRows {
  ir::Label redo;
  ir::Value active;  // The lanes whose values matter.
  std::function<Row(ir::Value lane)> input_row;
};

// The CPU follows only so many columns by itself, and stops at each page.
inline constexpr int64_t kWideAhead = 2048;

// What an input's loop keeps in registers. It is empty while any other function is written.
struct LoopState {
  const QuietStretch* quiet = nullptr;
  bool is_quiet_fragment = false;
  WideRows* wide = nullptr;
  // While a wide loop takes its lanes one by one, it goes here in place of any call.
  std::optional<ir::Label> redo;
  // By stage, for a `rolling all` without a key: a copy of its totals, so that a row need not wait
  // for the last one's to be stored. It is out of date while `entry` is null.
  struct Totals {
    ir::Variable entry;
    ir::Value copy;
  };
  std::map<size_t, Totals> totals;
  // By join and side, in a merged loop: no row before this time is still to come there.
  std::map<std::pair<size_t, size_t>, ir::Value> floors;
};

// A hook's function, and how to tell its operator the address.
struct LinkedHook {
  std::string name;
  std::function<void(void*)> set;
};

// One LLVM module in the making.
struct Unit {
  llvm::Module& module;
  const lower::PhysicalPlan& plan;
  std::set<std::string> defined;  // Here, or in the program's first module.
  // Functions that are called and not yet written. They wait, so that the stack stays shallow.
  std::vector<std::function<void()>> unwritten;
  LoopState loop;
  std::vector<LinkedHook> hooks;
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
  // The stage's operator, or a base of it. The first gives null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return stage().as<Kind>();
  }
  template <typename Kind>
  const Kind& get() const {
    return stage().get<Kind>();
  }

  // Every generated function takes the context first.
  ir::Value context() const { return code_->parameter(0); }
  ir::Value clock() const { return context().at(offsetof(operators::Context, clock)).load(); }
  // The address of a member of the stage's Cursor.
  template <typename Kind, typename Member>
  ir::Value cursor(Member Kind::* member) const {
    return member_at(operators::cursor_offset(index_), member);
  }
  template <typename Member>
  ir::Value replica(Member ReplicaContext::* member) const {
    return member_at(offsetof(operators::Context, replica), member);
  }
  // Null unless the plan is sharded.
  const operators::ExchangeSpec* exchange() const {
    return unit_->plan.machine.exchange ? &*unit_->plan.machine.exchange : nullptr;
  }
  bool is_in_head() const {
    return exchange() != nullptr && exchange()->stages[index_].fragment == 0;
  }
  ir::Value watermark() const;
  ir::Value shown_watermark() const;  // As plan::ExprKind::Watermark has it.
  ir::Value table() const { return cursor(&Cursor::table).load(ir::Kind::Pointer); }
  ir::Value address(const void* pointer) const { return code_->address(pointer); }

  // For what only one row at a time can do. In wide code, the rows are redone instead.
  void rarely(ir::Value condition, const ir::Function::Body& body) const;

  // Calls a primitive, and returns from the function if the run has failed.
  template <typename Result, typename Self, typename... Parameters, typename... Arguments>
  ir::Value call(Result (*primitive)(Self&, Parameters...), Arguments... arguments) const {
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
  template <typename Kind, typename Member>
  ir::Value member_at(size_t start, Member Kind::* member) const {
    static const Kind kModel;
    const auto offset =
        reinterpret_cast<const char*>(&(kModel.*member)) - reinterpret_cast<const char*>(&kModel);
    return context().at(static_cast<int64_t>(start) + offset);
  }
  void settle_time() const;
  void outdate_totals() const;
  ir::Value call_primitive(const void* function, std::vector<ir::Value> arguments) const;
  void return_if_failed() const;

  Unit* unit_;
  ir::Function* code_;
  size_t index_;
};

std::string function_name(const lower::PhysicalPlan& plan, size_t stage, std::string_view role);

// `write` gets a site and then the hook's arguments.
template <typename... Arguments, typename Write>
void define_hook(Unit& unit, const operators::OperatorSpec& owner,
                 const operators::Hook<Arguments...>& hook, std::string_view role, Write write) {
  const std::string name = function_name(unit.plan, owner.index, role);
  unit.defined.insert(name);
  unit.hooks.push_back({name, [&hook](void* address) { hook.set(address); }});
  ir::Function code(
      unit.module, name,
      {ir::Kind::Pointer, (std::is_pointer_v<Arguments> ? ir::Kind::Pointer : ir::Kind::Word)...});
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    write(Site(unit, code, owner.index), code.parameter(kIndex + 1)...);
  }(std::index_sequence_for<Arguments...>());
}

}  // namespace flowjit::codegen
