#include <algorithm>
#include <ranges>
#include <variant>

#include "compiler/lower/stage_lowering.h"
#include "compiler/lower/trigger_analysis.h"
#include "compiler/plan/live_columns.h"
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
    return node.type.is_blob() && node.kind != plan::ExprKind::Literal &&
           node.kind != plan::ExprKind::Column;
  });
}

bool makes_text(const plan::Handler& handler) {
  bool found = false;
  plan::for_each_expr(handler.body,
                      [&](const plan::ExprPtr& expr) { found = found || makes_text(*expr); });
  return found;
}

bool makes_text(const plan::Operation& operation) {
  bool found = false;
  plan::for_each_expr(operation,
                      [&](const plan::ExprPtr& expr) { found = found || makes_text(*expr); });
  const auto check_aggregates = [&](const std::vector<plan::Aggregate>& aggregates) {
    for (const plan::Aggregate& each : aggregates) {
      found |=
          each.type.is_blob() ||
          (each.user && (makes_text(each.user->on_element) || makes_text(each.user->on_merge) ||
                         plan::has_containers(each) || makes_text(*each.user->result)));
    }
  };
  if (const auto* rolling = std::get_if<plan::Rolling>(&operation)) {
    check_aggregates(rolling->aggregates);
    for (const plan::Previous& each : rolling->previous) found |= each.value->type.is_blob();
  } else if (const auto* join = std::get_if<plan::Join>(&operation)) {
    check_aggregates(join->aggregates);
  } else if (const auto* match = std::get_if<plan::Match>(&operation)) {
    check_aggregates(match->aggregates);
  } else if (const auto* window = std::get_if<plan::Window>(&operation)) {
    check_aggregates(window->aggregates);
    for (const plan::Trigger& trigger : window->triggers) {
      for (const plan::Handler* handler : handlers_of(trigger)) found |= makes_text(*handler);
    }
  }
  return found;
}

void connect_stages(PhysicalPlan& plan) {
  std::vector<plan::StageProperties> properties = plan::properties_of(*plan.logical);
  const std::vector<plan::LiveColumns> live = plan::live_columns(*plan.logical);
  for (size_t index = 0; index < plan.stages.size(); ++index) {
    PhysicalStage& stage = plan.stages[index];
    stage.logical = &plan.logical->stages[index];
    stage.properties = std::move(properties[index]);
    for (size_t port = 0; port < stage.ports.size(); ++port) {
      stage.ports[port].live.assign(live[index][port].begin(), live[index][port].end());
    }
    for (size_t side = 0; side < stage.logical->inputs.size(); ++side) {
      const auto port = static_cast<size_t>(stage.logical->inputs[side].port);
      plan.stages[stage.properties.upstream[side]].ports[port].readers.push_back({index, side});
    }
  }
}

template <typename Op, typename Logical>
Op plain(const Logical& logical) {
  Op op;
  op.logical = &logical;
  return op;
}

struct Chooser {
  Operator operator()(const plan::Source& source) const {
    operators::InputSpec& input = at.plan.machine.inputs[source.input];
    input.source = index;
    input.is_table = at.logical().inputs[source.input].is_table;
    const std::vector<plan::InputColumn>& columns = at.logical().inputs[source.input].columns;
    for (size_t column = 0; column < columns.size(); ++column) {
      if (std::ranges::binary_search(at.stage->port().live, columns[column].column)) {
        input.used_columns.push_back({column, at.logical().columns[columns[column].column].type});
      }
    }
    return Source();
  }
  Operator operator()(const plan::Sink& sink) const {
    auto op = plain<Sink>(sink);
    op.output = sink.output;
    op.first_slot = at.plan.machine.output_slots;
    at.plan.machine.sinks[sink.output] = index;
    at.plan.machine.output_slots += sink.columns.size();
    return op;
  }
  Operator operator()(const plan::Limit& limit) const {
    Limit op;
    op.count = limit.count;
    at.plan.machine.has_limit = true;
    return op;
  }
  Operator operator()(const plan::Time& time) const {
    auto op = plain<Time>(time);
    op.lag = time.lag;
    op.is_numeric = time.value->type != kTime;
    return op;
  }
  Operator operator()(const plan::Union& both) const { return plain<Union>(both); }
  Operator operator()(const plan::Unnest& unnest) const { return plain<Unnest>(unnest); }
  Operator operator()(const plan::Filter& filter) const { return plain<Filter>(filter); }
  Operator operator()(const plan::Compute& compute) const {
    if (at.options.fragments != nullptr && at.options.fragments->stages[index].target)
      return Exchange();
    return plain<Compute>(compute);
  }
  Operator operator()(const auto& stateful) const { return lower_stage(at, stateful); }

  Lowering& at;
  size_t index;
};

void describe(Lowering& at, size_t index, operators::OperatorSpec& spec) {
  const PhysicalStage& stage = *at.stage;
  spec.id = stage.logical->id;
  spec.index = index;
  spec.readers = stage.properties.readers;
  spec.time_sources = stage.properties.time_sources;
  spec.has_event_time = stage.properties.has_event_time;
  spec.is_lookup = stage.as<Lookup>() != nullptr;
  spec.is_stamped = at.is_stamped;
  spec.waits_for_rows = stage.properties.waits_for_rows;
  const Traits::Watermarks watermarks = stage.traits().watermarks;
  for (const plan::Edge edge : stage.logical->inputs) {
    const size_t upstream = stage.properties.upstream[spec.feeds.size()];
    const bool follows = edge.port == plan::Port::Main && watermarks != Traits::Watermarks::Made;
    spec.feeds.push_back(
        {upstream, follows ? at.plan.stages[upstream].properties.holdback : std::nullopt});
    if (watermarks == Traits::Watermarks::FollowedLeft) break;
  }
  // Rows that were once left out stay missing.
  for (const std::string& rows :
       at.saved != nullptr ? at.saved->list("omits") : snapshot::Texts()) {
    if (std::ranges::count(at.heading->list("omits"), rows) != 0) continue;
    at.omit(rows);
    at.plan.is_steered = true;
  }
  spec.heading = std::move(at.heading);
  at.plan.machine.stages.push_back(&spec);
}

void find_rejections(PhysicalPlan& plan) {
  for (PhysicalStage& stage : std::views::reverse(plan.stages)) {
    const auto* window = stage.as<Windowing>();
    bool fails = stage.as<Time>() != nullptr || (window != nullptr && window->logical->gap);
    plan::for_each_expr(stage.logical->operation,
                        [&](const plan::ExprPtr& expr) { fails = fails || plan::can_fail(*expr); });
    const bool fails_later = std::ranges::any_of(stage.port().readers, [&](const Reader& reader) {
      return plan.stages[reader.stage].may_reject[reader.side];
    });
    for (size_t side = 0; side < 2; ++side) {
      // A join's condition is tried only after its row is committed.
      stage.may_reject[side] = stage.rows(side) == Traits::Rows::Taken
                                   ? fails && stage.as<Joining>() == nullptr
                                   : fails || fails_later;
    }
  }
}

}  // namespace

RowFormat Lowering::hold(state::Layout& layout, std::span<const plan::ColumnId> columns,
                         RowMarks marks, std::string_view section) {
  RowFormat format = add_row(layout, logical(), columns, marks);
  const snapshot::Section* const rows = saved != nullptr ? saved->section(section) : nullptr;
  if (rows == nullptr || rows->tables.empty()) return format;
  const snapshot::FieldShape* const nested = snapshot::find(rows->shape, "rows");
  for (const auto& [id, field] : format.columns) {
    if (snapshot::find(nested != nullptr ? nested->items : rows->shape, field.name) != nullptr)
      continue;
    stage->lacking.push_back(logical().columns[id].name);
    // A table is read again instead.
    if (heading->kind == "lookup") continue;
    for (const snapshot::Part& part : options.resumed->contents->parts) {
      if (part.kind != "time") continue;
      unknown_until = std::max(
          unknown_until, options.resumed->conversion.time(part.number("greatest", kBeforeAll)));
    }
  }
  return format;
}

PhysicalPlan lower(const plan::Plan& logical, const Options& options) {
  PhysicalPlan plan{&logical, std::vector<PhysicalStage>(logical.stages.size())};
  plan.machine.zone = logical.zone;
  plan.machine.inputs.resize(logical.inputs.size());
  for (const plan::Input& input : logical.inputs) plan.machine.input_names.push_back(input.name);
  plan.machine.sinks.resize(logical.outputs.size());
  connect_stages(plan);

  Lowering at{plan, options, reads_flushed(logical)};
  if (options.resumed != nullptr) at.unknown_until = options.resumed->unknown_until;
  for (size_t index = 0; index < logical.stages.size(); ++index) {
    const plan::Stage& stage = logical.stages[index];
    at.stage = &plan.stages[index];
    at.heading = stage.heading;
    at.is_stamped = options.fragments != nullptr && options.fragments->stages[index].is_stamped;
    const bool is_resumed = options.resumed != nullptr && options.resumed->parts.contains(stage.id);
    at.saved = is_resumed ? options.resumed->parts.at(stage.id) : nullptr;
    at.stage->physical = std::visit(Chooser{at, index}, stage.operation);
    std::visit([&](auto& op) { describe(at, index, op); }, at.stage->physical);
    plan.machine.makes_text |= makes_text(stage.operation);
  }
  find_rejections(plan);
  link_frames(plan);
  if (options.fragments != nullptr) {
    plan_exchange(at);
  } else {
    plan_ranges(plan);
  }
  if (options.optimize) plan_loops(plan);
  return plan;
}

}  // namespace flowjit::lower
