#include <algorithm>
#include <variant>

#include "compiler/lower/stage_lowering.h"
#include "compiler/lower/trigger_analysis.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

bool reads_flushed(const plan::Plan& plan) {
  bool found = false;
  for (const plan::Stage& stage : plan.stages) {
    plan::for_each_expr(stage.operation, [&](const plan::ExprPtr& expr) {
      found = found || plan::contains(*expr, plan::ExprKind::Flushed);
    });
  }
  return found;
}

bool makes_text(const plan::Expr& expr) {
  return plan::any_node(expr, [](const plan::Expr& node) {
    return node.type == kString && node.kind != plan::ExprKind::Literal &&
           node.kind != plan::ExprKind::Column;
  });
}

bool makes_text(const plan::Handler& handler) {
  bool found = false;
  plan::for_each_expr(handler.body,
                      [&](const plan::ExprPtr& expr) { found = found || makes_text(*expr); });
  return found;
}

bool makes_text(const PhysicalStage& stage) {
  bool found = false;
  plan::for_each_expr(stage.logical->operation,
                      [&](const plan::ExprPtr& expr) { found = found || makes_text(*expr); });
  for (const Reading& reading : stage.aggregation.readings) {
    const auto& user = reading.aggregate->user;
    found = found || reading.aggregate->type == kString ||
            (user && (makes_text(user->on_element) || makes_text(user->on_merge) ||
                      makes_text(*user->result)));
  }
  for (const PreviousValues& previous : stage.previous) found |= previous.value.type == kString;
  for (const TriggerPart& part : stage.parts) {
    for (const plan::Handler* handler : handlers_of(part.trigger)) found |= makes_text(*handler);
  }
  return found;
}

void trace_time(PhysicalPlan& plan, size_t index) {
  const plan::Stage& stage = *plan.stages[index].logical;
  operators::StageSpec& spec = plan.machine.stages[index];
  spec.has_event_time = std::holds_alternative<plan::Time>(stage.operation);
  if (spec.has_event_time || stage.inputs.empty()) {
    spec.time_sources = {index};
    return;
  }
  const auto* join = std::get_if<plan::Join>(&stage.operation);
  std::set<size_t> sources;
  for (const plan::Edge& edge : stage.inputs) {
    const operators::StageSpec& input =
        plan.machine.stages[plan::index_of(*plan.logical, edge.stage)];
    sources.insert(input.time_sources.begin(), input.time_sources.end());
    spec.has_event_time |= input.has_event_time;
    if (join != nullptr && join->kind == plan::JoinKind::Table) break;
  }
  spec.time_sources.assign(sources.begin(), sources.end());
}

struct StageLowering {
  void operator()(const plan::Source& source) const {
    spec().state = operators::TimeSpec{};
    operators::InputSpec& input = plan.machine.inputs[source.input];
    input.source = index;
    const std::vector<plan::InputColumn>& columns = plan.logical->inputs[source.input].columns;
    for (size_t at = 0; at < columns.size(); ++at) {
      if (std::ranges::binary_search(plan.stages[index].port().live, columns[at].column)) {
        input.used_columns.push_back(at);
      }
    }
  }
  void operator()(const plan::Sink& sink) const {
    spec().state = operators::SinkSpec{sink.output, plan.machine.output_slots};
    plan.machine.sinks[sink.output] = index;
    plan.machine.output_slots += sink.columns.size();
  }
  void operator()(const plan::Limit& limit) const {
    spec().state = operators::LimitSpec{limit.count};
    plan.machine.has_limit = true;
  }
  void operator()(const plan::Time& /*time*/) const { spec().state = operators::TimeSpec{}; }
  void operator()(const plan::Union& /*both*/) const { spec().state = operators::UnionSpec{}; }
  void operator()(const plan::Filter& /*filter*/) const {}
  void operator()(const plan::Compute& /*compute*/) const {}
  void operator()(const plan::Window& window) const { lower_window(plan, index, window); }
  void operator()(const plan::Rolling& rolling) const {
    if (!lower_in_blocks(plan, index, rolling)) lower_rolling(plan, index, rolling);
  }
  void operator()(const plan::Reorder& /*reorder*/) const { lower_reorder(plan, index); }
  void operator()(const plan::Sort& sort) const { lower_sort(plan, index, sort); }
  void operator()(const plan::Distinct& distinct) const { lower_distinct(plan, index, distinct); }
  void operator()(const plan::Top& top) const { lower_top(plan, index, top); }
  void operator()(const plan::Join& join) const { lower_join(plan, index, join); }

  operators::StageSpec& spec() const { return plan.machine.stages[index]; }

  PhysicalPlan& plan;
  size_t index;
};

}  // namespace

PhysicalPlan lower(const plan::Plan& logical, bool optimize) {
  PhysicalPlan plan{&logical, optimize, reads_flushed(logical)};
  plan.machine.zone = logical.zone;
  plan.machine.inputs.resize(logical.inputs.size());
  plan.machine.sinks.resize(logical.outputs.size());
  for (const plan::Stage& stage : logical.stages) {
    plan.stages.push_back({&stage});
    plan.machine.stages.push_back({stage.id, stage.span});
  }
  connect_stages(plan);
  for (size_t index = 0; index < logical.stages.size(); ++index) {
    trace_time(plan, index);
    std::visit(StageLowering{plan, index}, logical.stages[index].operation);
    plan.machine.makes_text |= makes_text(plan.stages[index]);
  }
  if (optimize) {
    plan_loops(plan);
    choose_split(plan);
  }
  return plan;
}

}  // namespace flowjit::lower
