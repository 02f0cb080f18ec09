#include <algorithm>

#include "compiler/lower/never_null.h"
#include "compiler/lower/stage_lowering.h"
#include "compiler/lower/trigger_analysis.h"
#include "compiler/plan/traverse.h"
#include "runtime/state/collection.h"

namespace flowjit::lower {
namespace {

using operators::WindowGrid;
using plan::StatementKind;
using plan::WindowKind;

// Works out what every kind of window has, and then chooses the kind.
class WindowLowering {
 public:
  WindowLowering(Lowering& at, const plan::Window& window) : at_(at), window_(window) {
    common_.logical = &window;
    add_keys(spec_.entry, at.logical(), window.keys);
    spec_.contents = spec_.entry.add(byte_field("contents"));
    spec_.lateness = window.lateness;
    if (window.lateness > 0) {
      spec_.at_last = spec_.entry.add(
          {.name = "timers at last", .storage = state::Storage::Byte, .saved = false});
    }
    if (reads_pane()) common_.pane = spec_.entry.add(word_field("pane"));
    for (const plan::Trigger& trigger : window.triggers) add_part(trigger);
    add_contents();
    if (at.is_stamped || (spec_.has_timers && window.lateness > 0)) add_serial(spec_);
    common_.fires_only_at_close =
        !is_global() && window.lateness == 0 &&
        std::ranges::all_of(common_.parts, [](const TriggerPart& part) {
          return is_idle(part.trigger.on_element) && is_idle(part.trigger.on_merge);
        });
    common_.fires_once = common_.fires_only_at_close &&
                         std::ranges::all_of(common_.parts, [](const TriggerPart& part) {
                           return part.trigger.on_clear.body.empty();
                         });
  }

  Operator choose() && {
    if (is_global()) return global_windows();
    if (window_.kind == WindowKind::Session) return sessions();

    WindowGrid::Kind kind =
        window_.kind == WindowKind::Hop ? WindowGrid::Kind::Hop : WindowGrid::Kind::Cumulate;
    if (window_.kind == WindowKind::Tumble || window_.size == window_.slide)
      kind = WindowGrid::Kind::Tumble;
    const WindowGrid grid{kind, at_.logical().zone, window_.size, window_.slide, window_.offset};
    const bool can_prime = std::ranges::all_of(common_.parts, [](const TriggerPart& part) {
      return priming_of(part.trigger).has_value();
    });
    if (kind != WindowGrid::Kind::Tumble && grid.is_ordered() && at_.options.optimize &&
        can_prime && !window_.fill && common_.aggregation.can_be_sliced()) {
      return slices(grid);
    }
    auto op = on_grid<WindowTables>(grid);
    op.fill = window_.fill;
    if (!op.fill) return op;
    op.latest = op.entry.add(latest_field());
    add_serial(op);
    return op;
  }

 private:
  bool is_global() const {
    return window_.kind == WindowKind::Global || window_.kind == WindowKind::SlidingCount;
  }

  bool reads_pane() const {
    return std::ranges::any_of(window_.results, [](const plan::Definition& result) {
      return plan::contains(*result.value, plan::ExprKind::Pane);
    });
  }

  void add_part(const plan::Trigger& written) {
    const bool optimizes = at_.options.optimize;
    const bool is_punctual = optimizes && !is_global() && window_.lateness == 0;
    TriggerPart part{is_punctual ? simplify_for_punctual_window(written) : written};
    const plan::Trigger& trigger = part.trigger;
    const bool has_last_ticks = plan::subtracts_ticks(written);
    spec_.last_tick_parts |= int64_t{has_last_ticks} << common_.parts.size();
    for (uint32_t index = 0; index < trigger.state.size(); ++index) {
      state::Field field = state_field(trigger.name, trigger.state[index]);
      if (field.type == kTime && has_last_ticks) field.meaning = state::Field::Meaning::LastTick;
      field.nullable = !optimizes || !never_null_state(trigger)[index];
      part.state.push_back(spec_.entry.add(std::move(field)));
    }
    const auto armed = [&](StatementKind kind) {
      if (!optimizes || !contains(trigger.on_element.body, kind)) return state::Field();
      state::Field field = derived_field(trigger.name + ":armed");
      field.initial = Value(kInt, Datum::of_int(kBeforeAll));
      return spec_.entry.add(std::move(field));
    };
    part.armed_event = armed(StatementKind::SetEventTimer);
    part.armed_clock = armed(StatementKind::SetProcessingTimer);
    if (sets_timers(trigger) && !std::exchange(spec_.has_timers, true)) {
      spec_.first_event_timer = spec_.entry.add(derived_field("event timers"));
      spec_.first_clock_timer = spec_.entry.add(derived_field("clock timers"));
    }
    common_.parts.push_back(std::move(part));
  }

  void add_contents() {
    state::Layout row;
    std::vector<plan::ColumnId> columns;
    if (window_.each) {
      columns = at_.stage->port().live;
      for (const plan::Definition& result : window_.results) std::erase(columns, result.column);
      common_.held = at_.hold(row, columns, {}, "entries");
      std::erase_if(columns, [&](plan::ColumnId id) {
        return std::ranges::count(at_.stage->lacking, at_.logical().columns[id].name) != 0;
      });
    }
    const bool slides = window_.kind == WindowKind::SlidingCount;
    const bool may_take_flushed =
        at_.plan.stages[at_.stage->properties.upstream[0]].properties.may_flush;
    common_.aggregation = aggregate(at_, window_.aggregates,
                                    {.slides = slides,
                                     .tracks_flushed = at_.reads_flushed && may_take_flushed,
                                     .restored = columns});
    if (slides) {
      common_.unfired = spec_.entry.add(word_field("unfired"));
      add_history(common_, {{.size = window_.rows}}, spec_.entry, std::move(row));
    } else if (window_.each) {
      add_row_collection(std::move(row));
    }
    add_totals(spec_, common_.aggregation);
  }

  void add_row_collection(state::Layout row) {
    Aggregation& aggregation = common_.aggregation;
    aggregation.rows = aggregation.groups[0].add(
        {.name = "rows",
         .storage = state::Storage::Collection,
         .collection = std::make_shared<const state::CollectionSpec>(
             state::CollectionKind::Rows, state::Field(), std::move(row))});
    const std::vector<Reader>& readers = at_.stage->port().readers;
    const auto* filter =
        readers.size() == 1
            ? std::get_if<plan::Filter>(&at_.logical().stages[readers[0].stage].operation)
            : nullptr;
    if (filter == nullptr || !at_.options.optimize) return;
    aggregation.bars = rising_bars(at_.logical(), window_, *filter);
    for (const RisingBar& bar : aggregation.bars) at_.omit(bar.failing_rows);
  }

  template <typename Op>
  Op make() {
    Op op;
    static_cast<operators::EntrySpec&>(op) = spec_;
    static_cast<Windowing&>(op) = std::move(common_);
    return op;
  }

  GlobalWindows global_windows() {
    auto op = make<GlobalWindows>();
    op.frame = op.history;
    add_lifetime(op, window_.expire);
    return op;
  }

  Sessions sessions() {
    auto op = make<Sessions>();
    op.window_start = op.entry.add(word_field("start", kTime));
    op.window_end = op.entry.add(word_field("end", kTime));
    add_serial(op);
    op.chain = op.entry.add(derived_field("chain"));
    op.scheduled = op.entry.add(derived_field("scheduled"));
    if (window_.gap->kind == plan::ExprKind::Literal && at_.options.optimize) {
      op.gap = std::max<int64_t>(window_.gap->literal.datum().integer, 0);
    }
    return op;
  }

  Slices slices(const WindowGrid& grid) {
    auto op = on_grid<Slices>(grid);
    bool does_more = false;
    for (const TriggerPart& part : op.parts) {
      const Priming priming = priming_of(part.trigger).value();
      does_more |= priming.does_more;
      op.period_values.insert(op.period_values.end(), priming.periods.begin(),
                              priming.periods.end());
    }
    if (!does_more) return op;
    state::Layout& slice = op.slices.slice;
    op.is_primed = slice.add({.name = "primed", .storage = state::Storage::Byte, .saved = false});
    add_keys(op.primed, at_.logical(), window_.keys);
    op.primed_from = op.primed.add(derived_field("from"));
    op.primed_until = op.primed.add(derived_field("until"));
    while (op.periods.size() < op.period_values.size()) {
      op.periods.push_back(
          {slice.add(derived_field("period")), op.primed.add(derived_field("period"))});
    }
    return op;
  }

  template <typename Op>
  Op on_grid(const WindowGrid& grid) {
    Op op = make<Op>();
    op.grid = grid;
    if (grid.kind != WindowGrid::Kind::Tumble) add_serial(op);
    operators::SliceFields& slices = op.slices;
    slices.totals = op.aggregation.layout();
    add_keys(slices.slice, at_.logical(), window_.keys);
    slices.slice_totals = slices.slice.embed(slices.totals);
    slices.slice_serial = slices.slice.add(derived_field("serial"));

    state::Layout item;
    slices.item_start = item.add(word_field("start", kTime));
    slices.item_totals = item.embed(slices.totals);
    slices.item_suffix = item.embed(slices.totals, /*saved=*/false);
    add_keys(slices.queue, at_.logical(), window_.keys);
    slices.items = slices.queue.add(ring_field("slices", std::move(item)));
    slices.queue_serial = slices.queue.add(derived_field("serial"));
    slices.split = slices.queue.add(word_field("split"));
    slices.back = slices.queue.embed(slices.totals);
    for (state::Field field : slices.totals.fields()) {
      if (!field.collection || field.collection->kind > state::CollectionKind::Distinct) continue;
      field.saved = false;
      slices.collections.push_back({field, slices.queue.add(field)});
    }
    for (size_t part = 0; op.at_last.exists() && part < op.parts.size(); ++part) {
      const std::optional<Priming> priming = priming_of(op.parts[part].trigger);
      if (priming && priming->sets_timer_at_last) op.timed_at_last |= 1 << part;
    }
    return op;
  }

  Lowering& at_;
  const plan::Window& window_;
  operators::KeyedSpec spec_;  // Only as an EntrySpec, which alone cannot be made.
  Windowing common_;
};

}  // namespace

Operator lower_stage(Lowering& at, const plan::Window& window) {
  return WindowLowering(at, window).choose();
}

}  // namespace flowjit::lower
