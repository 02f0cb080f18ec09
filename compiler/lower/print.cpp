#include "compiler/plan/print.h"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "compiler/lower/physical_plan.h"

namespace flowjit::lower {
namespace {

class StatePrinter {
 public:
  explicit StatePrinter(std::string& text) : text_(text) {}

  void operator()(const operators::SlicedSpec& spec) const {
    record("slice", spec.slice);
    record("key", spec.queue);
  }
  void operator()(const operators::JoinSpec& spec) const {
    record("key", spec.keys);
    record("left row", spec.sides[0].row);
    record("right row", spec.sides[1].row);
  }
  void operator()(const operators::AsofSpec& spec) const {
    record("left row", spec.rows[0]);
    record("right row", spec.rows[1]);
    record("key", spec.latest);
  }
  template <typename Spec>
  void operator()(const Spec& spec) const {
    if constexpr (requires { spec.entry; }) record("entry", spec.entry.layout);
    if constexpr (requires { spec.row; }) record("row", spec.row);
  }

 private:
  void record(std::string_view name, const state::Layout& layout) const {
    text_ += fmt::format("     {} of {} bytes:", name, layout.size());
    const char* separator = " ";
    for (const state::Field& field : layout.fields()) {
      text_ += std::exchange(separator, "; ") + field.name;
    }
    text_ += '\n';
    for (const state::Field& field : layout.fields()) {
      if (field.items) record("item of " + field.name, *field.items);
    }
  }

  std::string& text_;
};

void print_handler(std::string& text, const plan::Plan& plan, const plan::Trigger& trigger) {
  if (trigger.on_element.body.empty()) return;
  text += fmt::format("     in the loop, from {}:\n", trigger.name);
  text += plan::print(trigger.on_element.body, plan, {.state = trigger.state}, 7);
}

}  // namespace

std::string print(const PhysicalPlan& plan) {
  std::string text;
  for (size_t index = 0; index < plan.stages.size(); ++index) {
    const PhysicalStage& stage = plan.stages[index];
    text += fmt::format("{:<4} {}\n", fmt::format("#{}", stage.logical->id),
                        plan::summarize(*stage.logical, *plan.logical));
    for (const std::string& choice : stage.choices) text += fmt::format("     {}\n", choice);
    std::visit(StatePrinter(text), plan.machine.stages[index].state);
    for (const TriggerPart& part : stage.parts) print_handler(text, *plan.logical, part.trigger);
  }
  return text;
}

}  // namespace flowjit::lower
