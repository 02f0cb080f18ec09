#include "embed/timing.h"
#include "compiler/plan/event_times.h"

#include <algorithm>
#include <stdexcept>

namespace flowjit::embed {
namespace {

using namespace plan;

bool mentions(const ExprPtr& expr, ExprKind kind) {
  return expr && (expr->kind == kind ||
                  std::ranges::any_of(expr->arguments,
                                      [kind](const auto& part) { return mentions(part, kind); }));
}

bool reads_row_time(const ExprPtr& expr) { return mentions(expr, ExprKind::RowTime); }

bool reads_row_time(const Aggregate& aggregate) {
  return reads_row_time(aggregate.filter) ||
         std::ranges::any_of(aggregate.arguments, [](auto& part) { return reads_row_time(part); });
}

template <typename Items>
bool any_reads_row_time(const Items& items) {
  return std::ranges::any_of(items, []<typename Item>(const Item& item) {
    if constexpr (std::is_same_v<Item, Aggregate>) {
      return reads_row_time(item);
    } else {
      return reads_row_time(item.value);
    }
  });
}

bool reads_clock(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& statement) {
    return statement.kind == StatementKind::SetProcessingTimer ||
           mentions(statement.value, ExprKind::Clock) || reads_clock(statement.then) ||
           reads_clock(statement.otherwise);
  });
}

bool reads_clock(const Trigger& trigger) {
  return reads_clock(trigger.on_element.body) || reads_clock(trigger.on_event_time.body) ||
         reads_clock(trigger.on_processing_time.body) || reads_clock(trigger.on_merge.body) ||
         reads_clock(trigger.on_clear.body);
}

bool reads_clock(const Operation& operation) {
  if (const auto* time = std::get_if<Time>(&operation)) return time->idle || time->ahead;
  const auto* window = std::get_if<Window>(&operation);
  return window != nullptr &&
         std::ranges::any_of(window->triggers, [](const Trigger& one) { return reads_clock(one); });
}

// Whether the rows' times can change what a stage gives. When in doubt, they can.
struct SeesTime {
  bool operator()(const Time& time) const { return reads_row_time(time.value); }
  bool operator()(const Filter& filter) const { return reads_row_time(filter.condition); }
  bool operator()(const Compute& compute) const { return any_reads_row_time(compute.definitions); }
  bool operator()(const Rolling& rolling) const {
    return rolling.frame == Frame::Span || rolling.expire ||
           any_reads_row_time(rolling.aggregates) || any_reads_row_time(rolling.previous) ||
           any_reads_row_time(rolling.results);
  }
  bool operator()(const Distinct& distinct) const { return distinct.within.has_value(); }
  bool operator()(const Join& join) const {
    return join.kind == JoinKind::Within || join.kind == JoinKind::Asof ||
           reads_row_time(join.condition);
  }
  bool operator()(const Window&) const { return true; }
  bool operator()(const Reorder&) const { return true; }
  bool operator()(const auto&) const { return false; }
};

Lineage incoming(const Stage& stage, const Timing& timing) {
  Lineage merged;
  for (const Edge edge : stage.inputs) {
    const Lineage& from = timing.lineage.at(edge.stage);
    merged.inputs |= from.inputs;
    merged.arrival_time |= from.arrival_time;
    merged.unchanged &= from.unchanged;
    merged.lag = std::max(merged.lag, from.lag);
  }
  return merged;
}

std::vector<const Stage*> stages_reading(const Plan& plan, StageId id) {
  std::vector<const Stage*> readers;
  for (const Stage& stage : plan.stages) {
    if (std::ranges::count(stage.inputs, id, &Edge::stage) != 0) readers.push_back(&stage);
  }
  return readers;
}

}  // namespace

Timing analyze_timing(const Plan& plan) {
  Timing timing{.event_times = event_time_range(plan)};
  timing.time_stages.resize(plan.inputs.size());
  for (const Stage& stage : plan.stages) {
    Lineage rows = incoming(stage, timing);
    timing.arrival_time_matters |= rows.arrival_time && std::visit(SeesTime{}, stage.operation);
    timing.reads_clock |= timing.arrival_time_matters || reads_clock(stage.operation);
    if (const auto* source = std::get_if<Source>(&stage.operation)) {
      rows.inputs.set(source->input);
      rows.arrival_time = !plan.inputs[source->input].is_table;
    } else if (const auto* time = std::get_if<Time>(&stage.operation)) {
      for (size_t input = 0; input < plan.inputs.size(); ++input) {
        if (rows.unchanged && rows.inputs[input]) timing.time_stages[input].push_back(stage.id);
      }
      if (time->idle) timing.idle_stages.push_back({stage.id, *time->idle, rows.inputs});
      rows = {.inputs = rows.inputs, .unchanged = false, .lag = time->lag};
    } else {
      rows.unchanged &= std::holds_alternative<Filter>(stage.operation) ||
                        std::holds_alternative<Compute>(stage.operation);
    }
    timing.lineage[stage.id] = rows;
    for (IdleStage& idle : timing.idle_stages) {
      if ((rows.inputs & idle.inputs).any()) idle.partners |= rows.inputs & ~idle.inputs;
    }
  }
  return timing;
}

const Stage& find_stage(const Plan& plan, StageId id) {
  const auto found = std::ranges::find(plan.stages, id, &Stage::id);
  if (found == plan.stages.end()) throw std::logic_error("the engine named an unknown stage");
  return *found;
}

std::optional<ColumnId> checked_time_column(const Plan& plan, size_t input) {
  for (const Stage& stage : plan.stages) {
    const auto* source = std::get_if<Source>(&stage.operation);
    if (source == nullptr || source->input != input) continue;
    const std::vector<const Stage*> readers = stages_reading(plan, stage.id);
    const auto* time = readers.size() == 1 ? std::get_if<Time>(&readers[0]->operation) : nullptr;
    if (time != nullptr && time->value->kind == ExprKind::Column && time->value->type == kTime) {
      return time->value->index;
    }
  }
  return std::nullopt;
}

}  // namespace flowjit::embed
