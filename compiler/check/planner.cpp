#include "compiler/check/planner.h"

#include <algorithm>
#include <set>

#include "compiler/check/objects.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using syntax::StageKind;

constexpr size_t kMaxPlanColumns = 100'000;

// After an error: it has every column, so that nothing more is reported.
Relation unknown_relation() { return {.openings = {{}}}; }

void end_keys(Relation& relation) {
  relation.keys = {};
  relation.expire.reset();
}

}  // namespace

plan::Plan Planner::run(const CheckOptions& options) {
  plan.zone = context.query.zone;
  for (size_t i = 0; i < inputs_.size(); ++i) add_input(i, options.spreads_structs);

  // A pipeline may read a stream that a later one names.
  std::vector<const Pipeline*> waiting;
  for (const Pipeline& pipeline : context.program.pipelines) waiting.push_back(&pipeline);
  while (!waiting.empty()) {
    auto next = std::ranges::find_if(waiting, [&](const Pipeline* p) { return is_ready(*p); });
    if (next == waiting.end()) next = waiting.begin();
    add_pipeline(**next);
    waiting.erase(next);
  }

  if (main_ && options.main_output) {
    auto main = std::ranges::find_if(context.program.pipelines, &Pipeline::is_main);
    add_output("", *main_, main->stages.back()->span, options.nested_outputs.contains(""));
  }
  for (const std::string& name : options.outputs) {
    if (auto found = streams_.find(name); found != streams_.end()) {
      add_output(name, found->second, {}, options.nested_outputs.contains(name));
      continue;
    }
    const std::string hint = syntax::suggest(name, context.query.streams);
    context.error(Kind::UnknownStream, {}, fmt::format("there is no stream `{}` to output", name),
                  hint.empty() ? "a stream is named by `into` or `late into`" : hint);
  }
  return std::move(plan);
}

void Planner::add_input(size_t index, bool spreads_structs) {
  const QueryInput& declared = context.query.inputs[index];
  InputColumns& known = inputs_[index];
  plan::Input input{declared.name, declared.is_table};
  Relation relation{.is_table = declared.is_table};
  for (size_t i = 0; i < known.columns.size(); ++i) {
    SchemaColumn& column = known.columns[i];
    Field field = new_field(column.name, column.type.kind == TypeKind::Null
                                             ? Typed{.blank = &column.type}
                                             : leaf(plan::ExprKind::Column, column.type, {}));
    field.unsupported = column.unsupported;
    field.origin = known.declared_names[i].span;
    field.spelling = std::make_shared<std::string>(known.declared_names[i].text);
    input.columns.push_back({column.name, field.id});
    relation.fields.push_back(std::move(field));
  }
  if (known.open) relation.openings.push_back({"", known.discovers ? &known.discovered : nullptr});
  relation.edge = {static_cast<StageId>(plan.stages.size())};
  plan.stages.push_back({relation.edge.stage, declared.span, {}, plan::Source{index}});
  plan.inputs.push_back(std::move(input));
  find_objects(*this, relation, known.declared_names, spreads_structs);
  sources_.push_back(std::move(relation));
}

bool Planner::is_ready(const Pipeline& pipeline) const {
  std::set<std::string> own;
  for (const syntax::Stage* stage : pipeline.stages) {
    const std::string& name = stage->name.text;
    if (stage->reads_stream() && !streams_.contains(name) && !own.contains(name) &&
        std::ranges::find(context.query.streams, name) != context.query.streams.end()) {
      return false;
    }
    if (const syntax::Option* late = stage->option("late"))
      own.insert({late->name.text, late->name.text + "_right"});
    if (const syntax::Option* expired = stage->option("expired")) own.insert(expired->name.text);
  }
  return true;
}

Relation Planner::stream(const syntax::Name& name) {
  const auto& inputs = context.query.inputs;
  const auto input = std::ranges::find(inputs, name.text, &QueryInput::name);
  const auto found = streams_.find(name.text);
  if (found == streams_.end() && input == inputs.end()) {
    context.error(Kind::Recursion, name.span,
                  fmt::format("the stream `{}` is made from itself", name.text),
                  "rows flow one way: give the result another name");
    return unknown_relation();
  }
  const Relation& relation =
      found != streams_.end() ? found->second : sources_[input - inputs.begin()];
  context.spend(relation.fields.size(), name.span);
  return relation;
}

void Planner::name_stream(const std::string& name, Relation relation) {
  end_keys(relation);
  streams_.emplace(name, std::move(relation));
}

plan::StageProperties Planner::properties(const Relation& relation) {
  if (plan.inputs.empty()) return {};  // Every stream is made from itself.
  properties_ = plan::properties_of(plan, std::move(properties_));
  return properties_[relation.edge.stage];
}

void Planner::add_pipeline(const Pipeline& pipeline) {
  Relation relation = pipeline.input ? sources_[*pipeline.input] : unknown_relation();
  for (const syntax::Stage* stage : pipeline.stages) {
    Probe* probe = context.probe && context.probe->is_in(stage->span) ? context.probe : nullptr;
    if (probe != nullptr) {
      probe->stage = stage->kind;
      probe->symbols = symbols_of(RowScope(context, relation));
    }
    apply(*stage, relation);
    if (probe != nullptr) {
      probe->results.clear();
      for (const Field& field : relation.fields)
        probe->results.push_back({Symbol::Kind::Column, field.shown(), field.value.type()});
    }
  }
  if (pipeline.is_main()) main_ = std::move(relation);
}

void Planner::apply(const syntax::Stage& stage, Relation& relation) {
  switch (stage.kind) {
    case StageKind::From:
      relation = stream(stage.name);
      return;
    case StageKind::Into:
      return name_stream(stage.name.text, relation);
    case StageKind::Time:
      return plan_time(*this, stage, relation);
    case StageKind::Where:
      return plan_where(*this, stage, relation);
    case StageKind::Let:
      return plan_let(*this, stage, relation);
    case StageKind::Select:
      return plan_select(*this, stage, relation);
    case StageKind::Drop:
      return plan_drop(*this, stage, relation);
    case StageKind::Unnest:
      return plan_unnest(*this, stage, relation);
    case StageKind::Key:
      return plan_key(*this, stage, relation);
    case StageKind::Window:
      plan_window(*this, stage, relation);
      return end_keys(relation);
    case StageKind::Rolling:
      return plan_rolling(*this, stage, relation);
    case StageKind::Process:
      plan_process(*this, stage, relation);
      return end_keys(relation);
    case StageKind::Match:
      plan_match(*this, stage, relation);
      return end_keys(relation);
    case StageKind::Sort:
      return plan_sort(*this, stage, relation);
    case StageKind::Distinct:
      return plan_distinct(*this, stage, relation);
    case StageKind::Top:
      plan_top(*this, stage, relation);
      return end_keys(relation);
    case StageKind::Join:
      return plan_join(*this, stage, relation);
    case StageKind::Union:
      return plan_union(*this, stage, relation);
    case StageKind::Limit:
      return plan_limit(*this, stage, relation);
  }
}

void Planner::add_output(const std::string& name, Relation relation, Span span, bool nests) {
  plan::Output output{name};
  plan::Sink sink{plan.outputs.size()};
  for (const Field& field : nests ? nested_fields(*this, relation, span) : flat_fields(relation)) {
    read_field(context, field, span);
    if (std::ranges::find(relation.last_keys, field.id) != relation.last_keys.end()) {
      output.keys.push_back(output.columns.size());
    }
    output.columns.push_back({field.shown(), plan.columns[field.id].type});
    sink.columns.push_back(field.id);
  }
  plan.outputs.push_back(std::move(output));
  add_stage(relation, span, std::move(sink));
}

void Planner::add_stage(Relation& relation, Span span, plan::Operation operation,
                        std::optional<plan::Edge> right) {
  plan::Stage stage{
      static_cast<StageId>(plan.stages.size()), span, {relation.edge}, std::move(operation)};
  if (right) stage.inputs.push_back(*right);
  relation.edge = {stage.id};
  plan.stages.push_back(std::move(stage));
}

Field Planner::new_field(std::string name, const Typed& value) {
  if (plan.columns.size() >= kMaxPlanColumns) {
    context.give_up(value.span,
                    fmt::format("a query can make at most {} columns in all", kMaxPlanColumns),
                    "`select` those that you need before a join or a union");
  }
  const auto id = static_cast<plan::ColumnId>(plan.columns.size());
  plan.columns.push_back({name, settled(context, value).type()});
  Field field{
      .name = std::move(name), .id = id, .value = {.blank = value.blank}, .origin = value.span};
  // A column that is always null can still take the type that each use needs.
  if (value.known()) {
    field.value = value.is(TypeKind::Null)
                      ? value
                      : leaf(plan::ExprKind::Column, value.type(), value.span, id);
  }
  return field;
}

Field Planner::define(std::string name, const Typed& value,
                      std::vector<plan::Definition>& definitions) {
  context.spend(value.size, value.span);
  Field field = new_field(std::move(name), value);
  definitions.push_back({field.id, settled(context, value).expr});
  return field;
}

Field Planner::as_column(std::string name, const Typed& value,
                         std::vector<plan::Definition>& definitions) {
  if (!value.known() || value.expr->kind != plan::ExprKind::Column)
    return define(std::move(name), value, definitions);
  return {.name = std::move(name), .id = value.expr->index, .value = value, .origin = value.span};
}

void Planner::compute(Relation& relation, Span span, std::vector<plan::Definition> definitions) {
  for (const auto& [column, value] : definitions) {
    if (!value) continue;
    const bool copies_time =
        value->kind == plan::ExprKind::Column && relation.time_columns.contains(value->index);
    if (copies_time || (value->kind == plan::ExprKind::RowTime && relation.event_time)) {
      relation.time_columns.insert(column);
    }
  }
  if (!definitions.empty()) add_stage(relation, span, plan::Compute{std::move(definitions)});
}

plan::LatePolicy Planner::late_policy(const syntax::Stage& stage, const Relation& input) const {
  if (stage.option("late") != nullptr) return plan::LatePolicy::Divert;
  return input.lag_written ? plan::LatePolicy::Drop : plan::LatePolicy::Stop;
}

void Planner::name_late_rows(const syntax::Stage& stage, Relation input,
                             std::optional<plan::Port> port, std::string_view suffix) {
  const syntax::Option* late = stage.option("late");
  if (late == nullptr) return;
  context.spend(input.fields.size(), stage.span);
  if (port) {
    input.edge = {plan.stages.back().id, *port};
  } else {
    add_stage(input, stage.span, plan::Filter{int_literal(0, stage.span, kBool).expr});
  }
  input.firings.reset();
  name_stream(late->name.text + std::string(suffix), std::move(input));
}

void Planner::warn_of_arrival_time(const syntax::Stage& stage, const Relation& input) {
  if (input.event_time) return;
  context.warn(Kind::NoEventTime, stage.span,
               "with no `time` stage before it, this goes by when rows arrive, on the wall clock",
               "add `time COLUMN` to get the same result from a file as from a live stream");
}

void Planner::warn_of_growth(const syntax::Stage& stage, const Relation& input, std::string message,
                             std::string hint) {
  if (!input.is_table)
    context.warn(Kind::UnboundedState, stage.span, std::move(message), std::move(hint));
}

}  // namespace flowjit::check
