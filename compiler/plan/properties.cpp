#include "compiler/plan/properties.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "compiler/plan/traverse.h"

namespace flowjit::plan {
namespace {

// What an operation does to the times of its rows, and to their order.
enum class TimeEffect : uint8_t {
  Assigns,      // Each row gets its time here.
  Passes,       // It gives the rows of its left side at once, or never.
  Sorts,        // It gives the rows of its left side in time order.
  Interleaves,  // Rows of both sides come in the order of their arrival.
  Regroups,     // It gives rows in an order of its own.
};

// What an operation must say of itself. The constructor leaves it no default to fall back on.
struct Traits {
  Traits(std::optional<std::array<Keys, 2>> keys, std::optional<int64_t> holdback,
         std::array<LatePolicy, 2> late, TimeEffect effect, bool uses_time)
      : keys(std::move(keys)),
        holdback(holdback),
        late(late),
        effect(effect),
        uses_time(uses_time) {}

  std::optional<std::array<Keys, 2>> keys;
  std::optional<int64_t> holdback;
  std::array<LatePolicy, 2> late;
  TimeEffect effect;
  bool uses_time;  // The rows' times can change what it gives, even if no expression reads them.
};

struct TraitsOf {
  using enum TimeEffect;
  static constexpr std::nullopt_t kStateless = std::nullopt;
  static constexpr std::nullopt_t kUntilEnd = std::nullopt;
  static constexpr std::array<LatePolicy, 2> kNeverLate{};
  static std::array<Keys, 2> by(const Keys& left, const Keys& right = {}) { return {left, right}; }

  Traits operator()(const Source&) const { return {kStateless, 0, kNeverLate, Assigns, false}; }
  Traits operator()(const Time&) const { return {kStateless, 0, kNeverLate, Assigns, false}; }
  Traits operator()(const Filter&) const { return {kStateless, 0, kNeverLate, Passes, false}; }
  Traits operator()(const Compute&) const { return {kStateless, 0, kNeverLate, Passes, false}; }
  Traits operator()(const Unnest&) const { return {kStateless, 0, kNeverLate, Passes, false}; }
  Traits operator()(const Sink&) const { return {kStateless, 0, kNeverLate, Passes, false}; }
  Traits operator()(const Union&) const { return {kStateless, 0, kNeverLate, Interleaves, false}; }
  Traits operator()(const Limit&) const { return {by({}), 0, kNeverLate, Passes, false}; }
  Traits operator()(const Sort&) const { return {by({}), kUntilEnd, kNeverLate, Regroups, false}; }
  Traits operator()(const Reorder& reorder) const {
    return {by({}), 0, {reorder.late}, Sorts, true};
  }
  Traits operator()(const Window& window) const {
    return {by(window.keys), window.lateness, {window.late}, Regroups, true};
  }
  Traits operator()(const Rolling& rolling) const {
    const bool uses_time = rolling.frame == Frame::Span || rolling.expire;
    return {by(rolling.keys), 0, kNeverLate, Passes, uses_time};
  }
  Traits operator()(const KeyedLogic& logic) const {
    return {by(logic.keys), 0, {logic.late}, Regroups, logic.has_timers};
  }
  Traits operator()(const Distinct& distinct) const {
    return {by(distinct.keys), 0, {distinct.late}, Passes, distinct.within.has_value()};
  }
  Traits operator()(const Top& top) const {
    const auto holdback = top.window ? std::optional<int64_t>(0) : kUntilEnd;
    return {by(top.keys), holdback, kNeverLate, Regroups, false};
  }
  Traits operator()(const Join& join) const {
    const std::array keys = by(join.left_keys, join.right_keys);
    const std::array late{join.left_late, join.right_late};
    const bool outer = join.keep_unmatched;
    switch (join.kind) {
      case JoinKind::Table:
        return {keys, 0, late, Passes, false};
      case JoinKind::Asof:
        return {keys, 0, late, Sorts, true};
      case JoinKind::Window:
        return {keys, std::max<int64_t>(join.offsets().last, 0), late, Sorts, true};
      case JoinKind::Within:
        return {keys, outer ? std::max<int64_t>(join.offsets().last, 0) : 0, late, Interleaves,
                true};
      case JoinKind::Unbounded:
        break;
    }
    return {keys, outer ? kUntilEnd : std::optional<int64_t>(0), late, Interleaves, false};
  }
};

bool reads_row_time(const Operation& operation) {
  bool found = false;
  for_each_expr(operation, [&](const ExprPtr& expr) {
    found |= contains(*expr, ExprKind::RowTime) || contains(*expr, ExprKind::Now);
  });
  return found;
}

bool reads_clock(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& statement) {
    return statement.kind == StatementKind::SetProcessingTimer ||
           (statement.value && contains(*statement.value, ExprKind::Clock)) ||
           reads_clock(statement.then) || reads_clock(statement.otherwise);
  });
}

bool reads_clock(const Trigger& trigger) {
  return reads_clock(trigger.on_element.body) || reads_clock(trigger.on_event_time.body) ||
         reads_clock(trigger.on_processing_time.body) || reads_clock(trigger.on_merge.body) ||
         reads_clock(trigger.on_clear.body);
}

bool reads_clock(const Process& process) {
  bool found = std::ranges::count(process.state, StateKind::ClockTimer, &StateVariable::kind) != 0;
  for_each_expr(process, [&](const ExprPtr& expr) {
    found |= contains(*expr, ExprKind::Clock) ||
             (!process.has_event_time && contains(*expr, ExprKind::Watermark));
  });
  return found;
}

// Takes in what is known of the rows that come in on the next side.
void inherit(StageProperties& own, const StageProperties& input, Port port, TimeEffect effect) {
  const size_t side = own.upstream.size();
  if (port == Port::Main) own.input_order.at(side) = input.order;
  own.inputs |= input.inputs;
  own.is_input_row = input.is_input_row && effect == TimeEffect::Passes && !own.keys;
  own.may_flush |= input.may_flush;
  own.has_arrival_time |= input.has_arrival_time;
  own.lag = std::max(own.lag, input.lag);
  own.is_disordered |=
      input.is_disordered && (effect == TimeEffect::Passes || effect == TimeEffect::Interleaves);
  if (side == 1 && effect == TimeEffect::Passes) return;  // A table lends a row no time.
  own.has_event_time |= input.has_event_time;
  std::vector<size_t> sources;
  std::ranges::set_union(own.time_sources, input.time_sources, std::back_inserter(sources));
  own.time_sources = std::move(sources);
}

// Adds what only some operations do. `all` ends with the stage.
void refine(const Plan& plan, std::vector<StageProperties>& all) {
  const size_t position = all.size() - 1;
  const Stage& stage = plan.stages[position];
  StageProperties& own = all.back();
  if (const KeyedLogic* logic = keyed_logic_of(stage.operation))
    own.is_ordered_by_key = logic->is_ordered_by_key();
  if (const auto* source = std::get_if<Source>(&stage.operation)) {
    own.inputs.set(source->input);
    own.is_input_row = true;
    own.has_arrival_time = !plan.inputs[source->input].is_table;
  } else if (const auto* time = std::get_if<Time>(&stage.operation)) {
    own.reads_clock |= time->idle || time->ahead;
    own.has_event_time = true;
    own.has_arrival_time = false;
    own.lag = time->lag;
    own.is_disordered = time->lag > 0;
    own.order = {.time_stage = position, .is_prompt = true};
  } else if (const auto* window = std::get_if<Window>(&stage.operation)) {
    own.may_flush = true;
    for (const Trigger& trigger : window->triggers) own.reads_clock |= reads_clock(trigger);
  } else if (const auto* process = std::get_if<Process>(&stage.operation)) {
    own.may_flush |= process->has_timers;
    own.reads_clock |= reads_clock(*process);
  } else if (const auto* match = std::get_if<Match>(&stage.operation)) {
    own.may_flush |= match->gives_expired;
  } else if (const auto* join = std::get_if<Join>(&stage.operation)) {
    own.may_flush |= join->keep_unmatched;
    own.answers_early = join->answers_left_rows() && own.input_order[1].is_prompt;
    own.waits_for_rows = join->asof.looks_forward;
  } else if (std::holds_alternative<Unnest>(stage.operation)) {
    own.is_input_row = false;
  } else if (std::holds_alternative<Reorder>(stage.operation)) {
    // With no lag, a row is due as soon as it comes.
    const RowOrder& before = own.input_order[0];
    own.order.is_prompt = before.is_prompt && all[before.time_stage.value()].lag == 0;
  } else if (const auto* rolling = std::get_if<Rolling>(&stage.operation)) {
    own.is_ordered_by_key = rolling->is_ordered_by_key;
    own.waits_for_rows = rolling->looks_ahead;
    own.may_flush |= rolling->looks_ahead;
    own.order.is_prompt &= !rolling->looks_ahead;
    // The Reorder that was made for it need only order each key's rows.
    const Stage& before = plan.stages[own.upstream[0]];
    if (std::holds_alternative<Reorder>(before.operation) &&
        before.span.begin == stage.span.begin) {
      all[own.upstream[0]].keys = own.keys;
    }
  }
}

}  // namespace

std::vector<StageProperties> properties_of(const Plan& plan, std::vector<StageProperties> known) {
  const std::vector<size_t> positions = positions_by_id(plan);
  while (known.size() < plan.stages.size()) {
    const size_t position = known.size();
    const Stage& stage = plan.stages[position];
    Traits traits = std::visit(TraitsOf{}, stage.operation);
    StageProperties own{
        .keys = std::move(traits.keys), .holdback = traits.holdback, .late = traits.late};
    for (const Edge edge : stage.inputs) {
      StageProperties& input = known[positions[edge.stage]];
      inherit(own, input, edge.port, traits.effect);
      own.upstream.push_back(positions[edge.stage]);
      input.readers.push_back(position);
    }
    own.reads_clock = own.reads_arrival_time =
        own.has_arrival_time && (traits.uses_time || reads_row_time(stage.operation));
    if (traits.effect == TimeEffect::Assigns) own.time_sources = {position};
    if (traits.effect == TimeEffect::Passes) own.order = own.input_order[0];
    if (traits.effect == TimeEffect::Sorts) own.order = {own.input_order[0].time_stage, true};
    known.push_back(std::move(own));
    refine(plan, known);
  }
  return known;
}

bool may_be_rejected(const Plan& plan, size_t input, StageId time_stage) {
  std::set<StageId> untouched;
  bool fails = false;
  for (const Stage& stage : plan.stages) {
    const Operation& operation = stage.operation;
    const auto* source = std::get_if<Source>(&operation);
    const auto* join = std::get_if<Join>(&operation);
    const auto* window = std::get_if<Window>(&operation);
    const bool is_reached = std::ranges::any_of(
        stage.inputs, [&](Edge edge) { return untouched.contains(edge.stage); });
    if (source != nullptr ? source->input != input : !is_reached) continue;
    if (join != nullptr && join->kind != JoinKind::Table) continue;
    if (stage.id != time_stage) {
      fails |= std::holds_alternative<Time>(operation) || (window != nullptr && window->gap);
      for_each_expr(operation, [&](const ExprPtr& expr) { fails |= can_fail(*expr); });
    }
    if (window == nullptr && !std::holds_alternative<Reorder>(operation)) {
      untouched.insert(stage.id);
    }
  }
  return fails;
}

}  // namespace flowjit::plan
