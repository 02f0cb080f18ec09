#include "compiler/codegen/codegen.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/input_loop.h"

namespace flowjit::codegen {
namespace {

void write_outlined(Unit& unit) {
  while (!unit.unwritten.empty()) {
    for (const std::function<void()>& write : std::exchange(unit.unwritten, {})) write();
  }
}

}  // namespace

std::string loop_name(size_t input, operators::LoopKind kind) {
  constexpr std::array kRoles{"loop",
                              "loop_with_nulls",
                              "wide_loop",
                              "wide_loop_with_nulls",
                              "fetching_loop",
                              "fetching_loop_with_nulls",
                              "peek_times",
                              "merged_loop",
                              "merged_loop_with_nulls"};
  return fmt::format("input{}.{}", input, kRoles.at(static_cast<size_t>(kind)));
}

Names write_program(llvm::Module& module, const lower::PhysicalPlan& plan,
                    std::vector<LinkedHook>& hooks) {
  Unit unit{module, plan};
  const size_t fragments = plan.machine.exchange ? plan.machine.exchange->fragments.size() - 1 : 0;
  for (size_t input = 0; input < plan.machine.inputs.size() + fragments; ++input) {
    define_loop(unit, input, operators::LoopKind::Dense);
  }
  for (const lower::PhysicalStage& stage : plan.stages) {
    std::visit([&](const auto& op) { define_hooks(unit, op); }, stage.physical);
  }
  write_outlined(unit);
  hooks = std::move(unit.hooks);
  return std::move(unit.defined);
}

Names write_loop(llvm::Module& module, const lower::PhysicalPlan& plan, const Names& program,
                 size_t input, operators::LoopKind kind) {
  Unit unit{module, plan, program};
  define_loop(unit, input, kind);
  write_outlined(unit);
  return std::move(unit.defined);
}

}  // namespace flowjit::codegen
