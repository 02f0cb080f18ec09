#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/lower/sought_extreme.h"
#include "compiler/lower/stage_lowering.h"
#include "compiler/lower/trigger_analysis.h"
#include "compiler/plan/traverse.h"
#include "runtime/state/collection.h"

namespace flowjit::lower {
namespace {

using operators::Entry;
using plan::StatementKind;
using plan::WindowKind;
using state::Field;
using state::Layout;

// Freeing the history of a quiet key sooner would cost more than it saves.
constexpr int64_t kLeastIdleLifetime = 10'000'000;

Field latest_field() {
  Field field = word_field("latest", kTime);
  field.initial = Value(kTime, Datum::of_int(kBeforeAll));
  return field;
}

operators::KeyedSpec keyed_spec(Entry entry, std::optional<int64_t> lifetime) {
  if (lifetime) {
    entry.serial = entry.layout.add(word_field("serial"));
    entry.latest = entry.layout.add(latest_field());
  }
  return {std::move(entry), lifetime};
}

void add_operands(Aggregation& aggregation, Layout& item) {
  for (Intake& intake : aggregation.intakes) {
    intake.taken = item.add(byte_field("taken(" + intake.name + ")"));
    for (const plan::ExprPtr& argument : intake.arguments) {
      intake.values.push_back(item.add({.name = "value(" + intake.name + ")",
                                        .storage = state::storage_of(argument->type),
                                        .type = argument->type}));
    }
    while (intake.errors.size() < intake.rounding_errors.size()) {
      intake.errors.push_back(
          item.add({.name = "error(" + intake.name + ")", .type = kFloat, .is_added = true}));
    }
  }
}

// `item` may already hold the columns that `each` gives.
void add_history(PhysicalStage& stage, History history, Layout& entry, Layout item) {
  Aggregation& aggregation = stage.aggregation;
  history.keeps_operands = !history.closed_right ||
                           aggregation.layout(Group::Undoable).size() != 0 ||
                           aggregation.layout(Group::Recomputed).size() != 0;
  const bool picks_by_time =
      aggregation.uses(AccumulatorKind::First) || aggregation.uses(AccumulatorKind::Last);
  if (history.frame == plan::Frame::Span || (history.keeps_operands && picks_by_time)) {
    history.time = item.add(word_field("time", kTime));
  }
  if (history.keeps_operands) add_operands(aggregation, item);
  history.suffix = item.embed(aggregation.layout(), "suffix.");
  if (item.size() == 0) item.add(byte_field("row"));
  history.ring = entry.add(ring_field("rows", std::move(item)));
  history.split = entry.add(word_field("split"));
  if (!history.closed_right) history.admitted = entry.add(word_field("admitted"));
  history.undoable = entry.embed(aggregation.layout(Group::Undoable));
  stage.history = std::move(history);
  stage.choices.emplace_back("two stacks: a row costs the same whatever the size of the frame");
  if (aggregation.layout(Group::Recomputed).size() != 0) {
    stage.choices.emplace_back("recomputed at each row: aggregates without `on merge`");
  }
}

class WindowLowering {
 public:
  WindowLowering(PhysicalPlan& plan, size_t index, const plan::Window& window)
      : plan_(plan),
        stage_(plan.stages[index]),
        spec_(plan.machine.stages[index]),
        window_(window) {}

  void run() {
    const bool slides = window_.kind == WindowKind::SlidingCount;
    stage_.aggregation = plan_aggregation(
        window_.aggregates, *plan_.logical,
        {.share = plan_.optimized, .slides = slides, .tracks_flushed = may_take_flushed_rows()});
    add_keys(entry_.layout, *plan_.logical, window_.keys);
    entry_.contents = entry_.layout.add(byte_field("contents"));
    entry_.lateness = window_.lateness;
    if (window_.lateness > 0) entry_.at_last = entry_.layout.add(byte_field("timers at last"));
    if (reads_pane()) stage_.pane = entry_.layout.add(word_field("pane"));
    for (const plan::Trigger& trigger : window_.triggers) add_part(trigger);

    Layout row;
    if (window_.each) stage_.held[0] = add_row(row, *plan_.logical, columns_of_each(), {});
    if (slides) {
      stage_.unfired = entry_.layout.add(word_field("unfired"));
      add_history(stage_, {.size = window_.rows}, entry_.layout, std::move(row));
    } else if (window_.each) {
      add_row_collection(std::move(row));
    }
    stage_.totals = entry_.layout.embed(stage_.aggregation.layout());
    choose_state();
  }

 private:
  bool is_global() const {
    return window_.kind == WindowKind::Global || window_.kind == WindowKind::SlidingCount;
  }

  bool may_take_flushed_rows() const {
    return plan_.reads_flushed &&
           std::any_of(plan_.logical->stages.data(), stage_.logical,
                       [](const plan::Stage& earlier) {
                         return std::holds_alternative<plan::Window>(earlier.operation) ||
                                std::holds_alternative<plan::Join>(earlier.operation);
                       });
  }

  bool reads_pane() const {
    return std::ranges::any_of(window_.results, [](const plan::Definition& result) {
      return plan::contains(*result.value, plan::ExprKind::Pane);
    });
  }

  std::vector<plan::ColumnId> columns_of_each() const {
    std::vector<plan::ColumnId> columns = stage_.port().live;
    for (const plan::Definition& result : window_.results) std::erase(columns, result.column);
    return columns;
  }

  void add_row_collection(Layout row) {
    if (row.size() == 0) row.add(byte_field("row"));
    stage_.aggregation.rows = stage_.aggregation.groups[0].add(
        {.name = "rows",
         .storage = state::Storage::Collection,
         .collection = std::make_shared<const state::CollectionSpec>(
             state::CollectionSpec{.kind = state::CollectionKind::Rows, .row = std::move(row)})});
    const auto sought = sought_extreme(*plan_.logical, *stage_.logical);
    if (!sought || !plan_.optimized) return;
    stage_.aggregation.sought = stage_.aggregation.readings[*sought].accumulator;
    stage_.choices.emplace_back("only rows at the extreme so far are held: `where` drops the rest");
  }

  void add_part(const plan::Trigger& written) {
    const bool is_punctual = plan_.optimized && !is_global() && window_.lateness == 0;
    TriggerPart part{is_punctual ? simplify_for_punctual_window(written) : written};
    const plan::Trigger& trigger = part.trigger;
    for (uint32_t index = 0; index < trigger.state.size(); ++index) {
      Field field = state_field(trigger.name, trigger.state[index]);
      field.nullable = !plan_.optimized || !is_never_null(trigger, index);
      part.state.push_back(entry_.layout.add(std::move(field)));
    }
    const auto armed = [&](StatementKind kind) {
      if (!plan_.optimized || !contains(trigger.on_element.body, kind)) return Field();
      Field field = derived_field(trigger.name + ":armed");
      field.initial = Value(kInt, Datum::of_int(kBeforeAll));
      return entry_.layout.add(std::move(field));
    };
    part.armed_event = armed(StatementKind::SetEventTimer);
    part.armed_clock = armed(StatementKind::SetProcessingTimer);
    entry_.has_timers |= sets_timers(trigger);
    stage_.parts.push_back(std::move(part));
  }

  void choose_state() {
    if (is_global()) {
      stage_.choices.emplace_back("an entry for each key");
      spec_.state = keyed_spec(std::move(entry_), window_.expire);
      return;
    }
    stage_.fires_only_at_close =
        window_.lateness == 0 && std::ranges::all_of(stage_.parts, [](const TriggerPart& part) {
          return is_idle(part.trigger.on_element) && is_idle(part.trigger.on_merge);
        });
    stage_.fires_once = stage_.fires_only_at_close &&
                        std::ranges::all_of(stage_.parts, [](const TriggerPart& part) {
                          return part.trigger.on_clear.body.empty();
                        });
    if (stage_.fires_only_at_close) {
      stage_.choices.emplace_back("trigger analysis: it does nothing until the window closes");
    }
    if (window_.kind == WindowKind::Session) {
      choose_sessions();
      return;
    }
    const operators::WindowGrid grid = make_grid();
    if (grid.kind != operators::WindowGrid::Kind::Tumble && grid.is_ordered() && plan_.optimized &&
        stage_.fires_only_at_close && stage_.aggregation.is_mergeable()) {
      choose_slices(grid);
      return;
    }
    if (window_.fill) entry_.latest = entry_.layout.add(latest_field());
    stage_.choices.emplace_back("a table for each window, with one timer shared by its keys");
    spec_.state = operators::AlignedSpec{std::move(entry_), grid, window_.fill};
  }

  operators::WindowGrid make_grid() const {
    using Kind = operators::WindowGrid::Kind;
    Kind kind = window_.kind == WindowKind::Hop ? Kind::Hop : Kind::Cumulate;
    if (window_.kind == WindowKind::Tumble || window_.size == window_.slide) kind = Kind::Tumble;
    return {kind, plan_.logical->zone, window_.size, window_.slide, window_.offset};
  }

  void choose_sessions() {
    operators::SessionSpec sessions{std::move(entry_)};
    Layout& layout = sessions.entry.layout;
    sessions.start = layout.add(word_field("start", kTime));
    sessions.end = layout.add(word_field("end", kTime));
    sessions.entry.serial = layout.add(word_field("serial"));
    sessions.chain = layout.add(derived_field("chain"));
    sessions.scheduled = layout.add(derived_field("scheduled"));
    if (window_.gap->kind == plan::ExprKind::Literal && plan_.optimized) {
      sessions.gap = std::max<int64_t>(window_.gap->literal.datum().integer, 0);
      stage_.choices.emplace_back("busy sessions are swept now and then, and have no timer");
    }
    stage_.choices.emplace_back(
        "an entry for each session; a key's newest is extended in the loop");
    spec_.state = std::move(sessions);
  }

  void choose_slices(const operators::WindowGrid& grid) {
    operators::SlicedSpec slices{std::move(entry_), stage_.totals, grid,
                                 stage_.aggregation.layout()};
    add_keys(slices.slice, *plan_.logical, window_.keys);
    slices.slice_totals = slices.slice.embed(slices.totals);

    Layout item;
    slices.item_start = item.add(word_field("start", kTime));
    slices.item_totals = item.embed(slices.totals);
    slices.item_suffix = item.embed(slices.totals, "suffix.");
    add_keys(slices.queue, *plan_.logical, window_.keys);
    slices.items = slices.queue.add(ring_field("slices", std::move(item)));
    slices.split = slices.queue.add(word_field("split"));
    slices.back = slices.queue.embed(slices.totals);
    stage_.choices.emplace_back("slices: a row updates one total, however many windows cover it");
    spec_.state = std::move(slices);
  }

  const PhysicalPlan& plan_;
  PhysicalStage& stage_;
  operators::StageSpec& spec_;
  const plan::Window& window_;
  Entry entry_;
};

}  // namespace

void lower_window(PhysicalPlan& plan, size_t index, const plan::Window& window) {
  WindowLowering(plan, index, window).run();
}

void lower_rolling(PhysicalPlan& plan, size_t index, const plan::Rolling& rolling) {
  PhysicalStage& stage = plan.stages[index];
  const bool slides = rolling.frame != plan::Frame::All;
  stage.aggregation = plan_aggregation(rolling.aggregates, *plan.logical,
                                       {.share = plan.optimized,
                                        .slides = slides,
                                        .read_often = true,
                                        .min_rows = rolling.min_rows});
  Entry entry;
  add_keys(entry.layout, *plan.logical, rolling.keys);
  if (slides && !rolling.aggregates.empty()) {
    add_history(stage, {rolling.frame, rolling.size, rolling.closed_left, rolling.closed_right},
                entry.layout, {});
  }
  stage.totals = entry.layout.embed(stage.aggregation.layout());
  for (const plan::Previous& previous : rolling.previous) {
    Layout item;
    const Field value = item.add(Field::of("value", previous.value->type));
    stage.previous.push_back({entry.layout.add(ring_field("previous", std::move(item))), value});
  }
  std::optional<int64_t> lifetime = rolling.expire;
  if (!lifetime && rolling.frame == plan::Frame::Span && rolling.previous.empty() &&
      !rolling.keys.empty()) {
    lifetime = std::max(rolling.size + 1, kLeastIdleLifetime);
    stage.choices.emplace_back("a key is freed once its last row has left the span");
  }
  plan.machine.stages[index].state = keyed_spec(std::move(entry), lifetime);
}

void lower_distinct(PhysicalPlan& plan, size_t index, const plan::Distinct& distinct) {
  Entry entry;
  add_keys(entry.layout, *plan.logical, distinct.keys);
  plan.machine.stages[index].state = keyed_spec(std::move(entry), distinct.within);
}

}  // namespace flowjit::lower
