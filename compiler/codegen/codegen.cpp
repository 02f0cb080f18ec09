#include "compiler/codegen/codegen.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/input_loop.h"

namespace flowjit::codegen {
namespace {

void define_hooks(Unit& unit, size_t stage) {
  const auto& state = unit.plan.machine.stages[stage].state;
  const plan::Operation& operation = unit.plan.stages[stage].logical->operation;
  if (std::holds_alternative<operators::TimeSpec>(state)) {
    define_hook(unit, stage, operators::Hook::Watermark,
                [](const Site& site) { pass_watermark(site, {site.code().parameter(2)}); });
  } else if (std::holds_alternative<plan::Window>(operation)) {
    define_window_hooks(unit, stage);
  } else if (std::holds_alternative<plan::Join>(operation)) {
    define_join_hooks(unit, stage);
  } else if (std::holds_alternative<operators::ReorderSpec>(state) ||
             std::holds_alternative<operators::RankingSpec>(state)) {
    define_release_hook(unit, stage);
  }
}

void write_outlined(Unit& unit) {
  while (!unit.unwritten.empty()) {
    for (const std::function<void()>& write : std::exchange(unit.unwritten, {})) write();
  }
}

}  // namespace

std::string loop_name(size_t input, operators::LoopKind kind) {
  constexpr std::array kRoles{"loop", "loop_with_nulls", "loop_with_prefetching", "fitted_loop",
                              "peek_times"};
  return fmt::format("input{}.{}", input, kRoles.at(static_cast<size_t>(kind)));
}

Names write_program(llvm::Module& module, const lower::PhysicalPlan& plan) {
  Unit unit{module, plan};
  for (size_t input = 0; input < plan.machine.inputs.size(); ++input) {
    define_loop(unit, input, operators::LoopKind::Dense, 0);
  }
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) define_hooks(unit, stage);
  write_outlined(unit);
  return std::move(unit.defined);
}

Names write_loop(llvm::Module& module, const lower::PhysicalPlan& plan, const Names& program,
                 size_t input, operators::LoopKind kind, operators::NullColumns fitted) {
  Unit unit{module, plan, program};
  define_loop(unit, input, kind, fitted);
  write_outlined(unit);
  return std::move(unit.defined);
}

}  // namespace flowjit::codegen
