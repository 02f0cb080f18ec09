#include <vector>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/window_view.h"
#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/state/key_probe.h"

// A row's way into its windows: the hot path of most queries.
namespace flowjit::codegen {
namespace {

using ir::Kind;
using ir::Odds;
using operators::Cursor;
using state::TableView;

class WindowIntake {
 public:
  // Works out all that can fail.
  WindowIntake(const Site& site, Row& row)
      : site_(site),
        code_(site.code()),
        stage_(site.stage()),
        window_(*site.as<plan::Window>()),
        entry_(entry_spec(site)),
        row_(row),
        contribution_(evaluate_contribution(site, row)) {
    const Scope scope{site, &row};
    for (const plan::Trigger& trigger : window_.triggers) {
      std::vector<Scalar>& values = trigger_arguments_.emplace_back();
      for (const plan::ExprPtr& argument : trigger.arguments) {
        values.push_back(evaluate(scope, *argument));
      }
    }
    if (!window_.gap) return;
    const Scalar gap = evaluate(scope, *window_.gap);
    reject_if(scope,
              gap.null | (gap.value <= 0) | (gap.value > site_.plan().zone.precision().max_span()),
              window_.gap->span,
              site_.plan().zone.precision().is_nanos()
                  ? "a session's gap must be positive, at most 100 years, and not null"
                  : "a session's gap must be positive, at most 9999 years, and not null");
    gap_ = gap.value;
  }

  void run() {
    commit(site_, row_);
    is_own_key_ = take_turn(site_, entry_.layout, [&] { return key(entry_.layout).spill(); });
    if (stage_.aggregation.needs_arrival() && !stage_.history) {
      contribution_.arrival = increment(site_.cursor(offsetof(Cursor, arrivals)));
    }
    if (const auto* sessions = site_.spec<operators::SessionSpec>()) {
      enter_session(*sessions);
    } else if (const auto* slices = site_.spec<operators::SlicedSpec>()) {
      locate();
      const ir::Value slice = key(slices->slice).find_or_insert(site_.table());
      accumulate(site_, lower::Group::Mergeable, slice.at(slices->slice_totals), contribution_);
    } else if (const auto* aligned = site_.spec<operators::AlignedSpec>()) {
      locate();
      enter_aligned(*aligned);
    } else {
      enter_global();
    }
  }

 private:
  KeyProbe key(const state::Layout& layout) const { return {site_, layout, window_.keys, row_}; }

  void locate() const {
    const QuietStretch* quiet = quiet_stretch_of(site_);
    const auto move_cursor = [&] {
      code_.when(!site_.call(primitives::find_window, row_.time), [&] {
        code_.when(!site_.call(primitives::locate_windows, row_.time),
                   [&] { drop_late(site_, row_, site_.watermark()); });
      });
      if (quiet != nullptr) quiet->fit_to_window();
    };
    const auto check_cursor = [&] {
      const ir::Value distance = row_.time - site_.cursor(offsetof(Cursor, from)).load();
      code_.when(!distance.unsigned_below(site_.cursor(offsetof(Cursor, width)).load()),
                 move_cursor, Odds::Rare);
    };
    code_.when(quiet != nullptr ? !row_.is_quiet : code_.bit(true), check_cursor, Odds::Rare);
  }

  void enter_aligned(const operators::AlignedSpec& aligned) const {
    const KeyProbe probe = key(entry_.layout);
    const auto enter = [&](ir::Value table) {
      const auto end = [table] { return table.at(offsetof(TableView, end)).load(); };
      const ir::Value entry = probe.find_or_insert(table);
      update(entry, {site_, entry, [table] { return table.at(offsetof(TableView, start)).load(); },
                     end, row_.time});
      if (aligned.fill && window_.lateness > 0) {
        code_.when(
            end() - 1 <= site_.watermark(), [&] { site_.call(primitives::carry_fill, entry); },
            Odds::Rare);
      }
    };
    if (aligned.grid.kind == operators::WindowGrid::Kind::Tumble) {
      enter(site_.table());
      return;
    }
    const ir::Value tables = site_.cursor(offsetof(Cursor, tables)).load(Kind::Pointer);
    code_.count(
        code_.word(0), site_.cursor(offsetof(Cursor, table_count)).load(),
        [&](ir::Value index) { enter(tables.at(index * sizeof(void*)).load(Kind::Pointer)); });
  }

  void enter_global() const {
    const KeyProbe probe = key(entry_.layout);
    const ir::Value entry = probe.find(site_.table(), [&] {
      return site_.call(primitives::insert_entry, probe.spill(), row_.time);
    });
    update(entry, {site_, entry, [&] { return code_.word(0); },
                   [&] { return max(row_.time, site_.watermark() + 1) + 1; }, row_.time});
  }

  void enter_session(const operators::SessionSpec& sessions) const {
    const KeyProbe probe = key(entry_.layout);
    const auto view = [&](ir::Value entry) {
      return WindowView(
          site_, entry, [&sessions, entry] { return load_raw(entry, sessions.start); },
          [&sessions, entry] { return load_raw(entry, sessions.end); }, row_.time);
    };
    const ir::Value end = row_.time + gap_;
    const ir::Label elsewhere = code_.label("rare");
    const ir::Label placed = code_.label("placed");
    const ir::Value newest = probe.find(site_.table(), [&] {
      code_.jump(elsewhere);
      return code_.address(nullptr);
    });
    const ir::Variable entry = code_.variable(newest);
    const ir::Value old_start = load_raw(newest, sessions.start);
    const ir::Value old_end = load_raw(newest, sessions.end);
    code_.jump_if((row_.time < old_start) | (row_.time >= old_end), elsewhere, Odds::Rare);
    // A session past its window_last may need an earlier timer once it grows.
    if (window_.lateness > 0)
      code_.jump_if(old_end - 1 <= site_.watermark(), elsewhere, Odds::Rare);
    if (stage_.fires_only_at_close && !entry_.has_timers) {
      store_raw(newest, sessions.end, max(old_end, end));
    } else {
      code_.when(end > old_end, [&] {
        store_raw(newest, sessions.end, end);
        if (entry_.has_timers) site_.call(primitives::cancel_timers, newest, old_start, end);
        view(newest).restart_trigger();
      });
    }
    code_.jump(placed);

    code_.place(elsewhere);
    entry.set(site_.call(primitives::place_session, probe.spill(), row_.time, end));
    code_.when(entry.get().is_zero(), [&] { drop_late(site_, row_, site_.watermark()); });
    code_.place(placed);
    update(entry.get(), view(entry.get()));
  }

  void update(ir::Value entry, const WindowView& window) const {
    if (entry_.latest.exists()) {
      store_raw(entry, entry_.latest, max(load_raw(entry, entry_.latest), row_.time));
    }
    window.set(operators::Contents::Unreported);
    // Every thread runs every key's trigger, so that all agree on the order of firings.
    code_.when(is_own_key_, [&] { add_row(entry); });
    if (stage_.history) {
      window.act(count_to_slide(entry), FiredBy::Element);
    } else {
      window.act(window.run_on_element(trigger_arguments_), FiredBy::Element, Odds::Rare);
    }
  }

  void add_row(ir::Value entry) const {
    if (stage_.history) {
      store_row(site_, HistoryView(site_, entry).take(contribution_), stage_.held[0], row_);
      return;
    }
    const ir::Value totals = entry.at(stage_.totals);
    accumulate(site_, lower::Group::Mergeable, totals, contribution_);
    if (const state::Field& rows = stage_.aggregation.rows; rows.exists()) {
      code_.when(is_worth_holding(site_, totals, contribution_), [&] {
        const ir::Value record =
            site_.call(primitives::collect_row, site_.address(rows.collection.get()),
                       address_of(totals, rows), contribution_.arrival);
        store_row(site_, record, stage_.held[0], row_);
      });
    }
  }

  ir::Value count_to_slide(ir::Value entry) const {
    const ir::Value unfired = load_raw(entry, stage_.unfired) + 1;
    const ir::Value is_due = unfired >= window_.slide_rows;
    store_raw(entry, stage_.unfired, is_due.select(code_.word(0), unfired));
    return is_due.select(code_.word(kFire), code_.word(0));
  }

  const Site& site_;
  ir::Function& code_;
  const lower::PhysicalStage& stage_;
  const plan::Window& window_;
  const operators::Entry& entry_;
  Row& row_;
  Contribution contribution_;
  std::vector<std::vector<Scalar>> trigger_arguments_;
  ir::Value gap_;
  ir::Value is_own_key_;
};

}  // namespace

void take_in_window(const Site& site, Row row) {
  WindowIntake intake(site, row);
  if (row.pass == Pass::Run) intake.run();
}

}  // namespace flowjit::codegen
