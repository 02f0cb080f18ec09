#include <algorithm>
#include <set>
#include <variant>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

// The choices that shape an input's loop as a whole.
namespace flowjit::lower {
namespace {

template <typename Operation>
const Operation* operation_of(const PhysicalStage& stage) {
  return std::get_if<Operation>(&stage.logical->operation);
}

bool maps_or_filters(const PhysicalStage& stage) {
  return operation_of<plan::Filter>(stage) != nullptr ||
         operation_of<plan::Compute>(stage) != nullptr;
}

bool is_lookup(const PhysicalStage& stage, size_t side) {
  const auto* join = operation_of<plan::Join>(stage);
  return join != nullptr && join->kind == plan::JoinKind::Table && side == 0;
}

bool reads_watermark_at_each_row(const PhysicalStage& stage) {
  const auto* window = operation_of<plan::Window>(stage);
  if (window == nullptr) return operation_of<plan::Sink>(stage) == nullptr;
  bool reads = window->lateness > 0 || stage.history.has_value();
  for (const TriggerPart& part : stage.parts) {
    plan::for_each_expr(part.trigger.on_element.body, [&](const plan::ExprPtr& expr) {
      reads = reads || plan::contains(*expr, plan::ExprKind::Watermark);
    });
  }
  return reads;
}

class LoopPlanner {
 public:
  LoopPlanner(PhysicalPlan& plan, size_t input)
      : plan_(plan), input_(input), spec_(plan.machine.inputs[input]) {}

  void run() {
    const std::vector<size_t> first = next_stops(spec_.source);
    if (first.size() == 1 && operation_of<plan::Time>(plan_.stages[first[0]]) != nullptr) {
      choose_quiet_time(first[0]);
    }
    choose_prefetching(spec_.source);
    choose_straight_sink();
  }

 private:
  // The stages that first do more with the stage's rows than filter or extend them.
  std::vector<size_t> next_stops(size_t from) const {
    std::vector<size_t> stops;
    for (const auto [index, side] : plan_.stages[from].port().readers) {
      if (maps_or_filters(plan_.stages[index]) || is_lookup(plan_.stages[index], side)) {
        std::ranges::copy(next_stops(index), std::back_inserter(stops));
      } else {
        stops.push_back(index);
      }
    }
    return stops;
  }

  void choose_quiet_time(size_t time_stage) {
    const std::vector<size_t> stops = next_stops(time_stage);
    if (std::ranges::any_of(
            stops, [&](size_t stop) { return reads_watermark_at_each_row(plan_.stages[stop]); })) {
      return;
    }
    QuietTime quiet{.stage = time_stage};
    std::set<size_t> after{time_stage};
    for (size_t index = time_stage; index < plan_.stages.size(); ++index) {
      if (!after.contains(index)) continue;
      const operators::StageSpec& stage = plan_.machine.stages[index];
      // Such a join acts on each side's watermark, of which its deadline does not tell.
      const auto* asof = std::get_if<operators::AsofSpec>(&stage.state);
      if (asof != nullptr && asof->answers_early) return;
      after.insert(stage.readers.begin(), stage.readers.end());
      if (holds_records(stage)) quiet.woken.push_back(index);
    }
    if (stops.size() == 1) {
      const auto& state = plan_.machine.stages[stops[0]].state;
      if (std::holds_alternative<operators::AlignedSpec>(state) ||
          std::holds_alternative<operators::SlicedSpec>(state)) {
        quiet.grid = stops[0];
      }
    }
    plan_.stages[time_stage].choices.emplace_back(
        "the watermark is passed on only when something is due or reads it");
    plan_.quiet_times[input_] = std::move(quiet);
  }

  bool is_input_column(plan::ColumnId id) const {
    return std::ranges::count(plan_.logical->inputs[input_].columns, id,
                              &plan::InputColumn::column) != 0;
  }

  void choose_prefetching(size_t from) {
    for (const auto [index, side] : plan_.stages[from].port().readers) {
      PhysicalStage& stage = plan_.stages[index];
      if (operation_of<plan::Join>(stage) != nullptr && !is_lookup(stage, side)) continue;
      const auto* aligned = std::get_if<operators::AlignedSpec>(&plan_.machine.stages[index].state);
      if (aligned != nullptr && aligned->grid.kind != operators::WindowGrid::Kind::Tumble) continue;
      const std::span<const plan::ColumnId> keys = probed_keys(stage);
      if (!keys.empty() &&
          std::ranges::all_of(keys, [&](plan::ColumnId id) { return is_input_column(id); })) {
        spec_.prefetched.push_back(index);
        stage.choices.emplace_back("once its table is large, keys are prefetched");
      }
      if (operation_of<plan::Window>(stage) == nullptr) choose_prefetching(index);
    }
  }

  void choose_straight_sink() {
    size_t index = spec_.source;
    bool is_straight = true;
    while (is_straight && plan_.stages[index].port().readers.size() == 1) {
      index = plan_.stages[index].port().readers[0].stage;
      PhysicalStage& stage = plan_.stages[index];
      if (const auto* sink = operation_of<plan::Sink>(stage)) {
        if (std::ranges::any_of(sink->columns, [&](plan::ColumnId id) {
              return plan_.logical->columns[id].type == kString;
            })) {
          return;
        }
        spec_.straight_sink = index;
        stage.choices.emplace_back("room is made ahead, so that the loop can be vectorised");
        return;
      }
      is_straight = maps_or_filters(stage) ||
                    (spec_.blocks == index && !stage.aggregation.uses(AccumulatorKind::ExactSum));
      plan::for_each_expr(stage.logical->operation, [&](const plan::ExprPtr& expr) {
        is_straight = is_straight && !plan::can_fail(*expr);
      });
    }
  }

  PhysicalPlan& plan_;
  size_t input_;
  operators::InputSpec& spec_;
};

}  // namespace

std::span<const plan::ColumnId> probed_keys(const PhysicalStage& stage) {
  return std::visit(
      []<typename Operation>(const Operation& operation) -> std::span<const plan::ColumnId> {
        if constexpr (std::is_same_v<Operation, plan::Join>) {
          return operation.left_keys;
        } else if constexpr (!std::is_same_v<Operation, plan::Top> &&
                             requires { operation.keys; }) {
          return operation.keys;
        } else {
          return {};
        }
      },
      stage.logical->operation);
}

void plan_loops(PhysicalPlan& plan) {
  for (size_t input = 0; input < plan.machine.inputs.size(); ++input) {
    LoopPlanner(plan, input).run();
  }
}

}  // namespace flowjit::lower
