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
using state::TableView;

class WindowRow {
 public:
  // Works out all that can fail.
  WindowRow(const Site& site, Row& row)
      : site_(site),
        code_(site.code()),
        op_(site.get<lower::Windowing>()),
        window_(*op_.logical),
        spec_(site.get<operators::EntrySpec>()),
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

  template <typename Op>
  void run(const Op& op) {
    if (!commit(site_, row_)) return;
    if (spec_.is_stamped) {
      take_ordinal(site_);
      contribution_.arrival = site_.cursor(&Cursor::arrivals).load();
    } else if (spec_.serial.exists() || spec_.has_timers ||
               (op_.aggregation.needs_arrival() && !op_.history)) {
      contribution_.arrival = increment(site_.cursor(&Cursor::arrivals));
    }
    enter(op);
  }

 private:
  KeyProbe key(const state::Layout& layout) const { return {site_, layout, window_.keys, row_}; }

  ir::Value find_or_number(const KeyProbe& probe, ir::Value table,
                           const state::Field& serial) const {
    return probe.find_or_insert(table, [&](ir::Value record) {
      if (serial.exists()) store_raw(record, serial, site_.cursor(&Cursor::arrivals).load());
    });
  }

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
      const ir::Value distance = row_.time - site_.cursor(&GridCursor::from).load();
      code_.when(!distance.unsigned_below(site_.cursor(&GridCursor::width).load()), move_cursor,
                 Odds::Rare);
    };
    code_.when(quiet != nullptr ? !row_.is_quiet : code_.bit(true), check_cursor, Odds::Rare);
  }

  WindowView view_in(ir::Value table, ir::Value entry) const {
    const auto bound = [table](size_t member) {
      return [=] { return table.at(static_cast<int64_t>(member)).load(); };
    };
    return {site_, entry, bound(offsetof(TableView, start)), bound(offsetof(TableView, end)),
            row_.time};
  }

  void enter_window(const operators::AlignedSpec& op, const KeyProbe& probe,
                    ir::Value table) const {
    const ir::Value entry = find_or_number(probe, table, spec_.serial);
    update(entry, view_in(table, entry));
    if (!op.fill || window_.lateness == 0) return;
    site_.rarely(table.at(offsetof(TableView, end)).load() - 1 <= site_.watermark(),
                 [&] { site_.call(primitives::carry_fill, entry); });
  }

  void enter_windows(const operators::AlignedSpec& op) const {
    const KeyProbe probe = key(spec_.entry);
    const ir::Value tables = site_.cursor(&GridCursor::tables).load(Kind::Pointer);
    code_.count(code_.word(0), site_.cursor(&GridCursor::table_count).load(), [&](ir::Value index) {
      enter_window(op, probe, tables.at(index * sizeof(void*)).load(Kind::Pointer));
    });
  }

  void prime(const lower::Slices& op, ir::Value slice) const {
    const auto now = [&](const plan::Expr& leaf) {
      return present(kTime, leaf.kind == plan::ExprKind::Now ? row_.time : site_.clock());
    };
    std::vector<ir::Value> periods;
    ir::Value is_new = load_raw(slice, op.is_primed).is_zero();
    for (size_t index = 0; index < op.periods.size(); ++index) {
      periods.push_back(evaluate({site_, nullptr, now}, *op.period_values[index]).value);
      is_new = is_new | differ(load_raw(slice, op.periods[index][0]), periods.back());
    }
    site_.rarely(is_new, [&] {
      store_raw(slice, op.is_primed, code_.bit(true));
      for (size_t index = 0; index < periods.size(); ++index)
        store_raw(slice, op.periods[index][0], periods[index]);
      const KeyProbe probe = key(spec_.entry);
      const ir::Variable next = code_.variable(site_.call(primitives::windows_to_prime, slice));
      code_.repeat([&](ir::Label done) {
        const ir::Value table = next.get().load(Kind::Pointer);
        code_.jump_if(table.is_zero(), done);
        next.set(next.get().at(sizeof(void*)));
        view_in(table, find_or_number(probe, table, spec_.serial))
            .run_on_element(trigger_arguments_);
      });
    });
  }

  void enter(const lower::Slices& op) const {
    locate();
    if (window_.lateness > 0) {
      site_.rarely(differ(site_.cursor(&GridCursor::table_count).load(), 0), [&] {
        enter_windows(op);
        code_.jump_if(site_.table().is_zero(), row_.dropped);
      });
    }
    const ir::Value slice =
        find_or_number(key(op.slices.slice), site_.table(), op.slices.slice_serial);
    accumulate(site_, lower::Group::Mergeable, slice.at(op.slices.slice_totals), contribution_);
    if (op.is_primed.exists()) prime(op, slice);
  }

  void enter(const lower::WindowTables& op) const {
    locate();
    if (op.grid.kind != operators::WindowGrid::Kind::Tumble) return enter_windows(op);
    enter_window(op, key(spec_.entry), site_.table());
  }

  void enter(const lower::GlobalWindows& /*op*/) const {
    const KeyProbe probe = key(spec_.entry);
    const ir::Value entry = probe.find(site_.table(), [&] {
      return site_.call(primitives::insert_entry, probe.spill(), row_.time);
    });
    update(entry, {site_, entry, [&] { return code_.word(0); },
                   [&] { return max(row_.time, site_.watermark() + 1) + 1; }, row_.time});
  }

  void enter(const lower::Sessions& sessions) const {
    const KeyProbe probe = key(spec_.entry);
    const auto view = [&](ir::Value entry) {
      return WindowView(
          site_, entry, [&sessions, entry] { return load_raw(entry, sessions.window_start); },
          [&sessions, entry] { return load_raw(entry, sessions.window_end); }, row_.time);
    };
    const ir::Value end = row_.time + gap_;
    const ir::Label elsewhere = code_.label("rare");
    const ir::Label placed = code_.label("placed");
    const ir::Value newest = probe.find(site_.table(), [&] {
      code_.jump(elsewhere);
      return code_.address(nullptr);
    });
    const ir::Variable entry = code_.variable(newest);
    const ir::Value old_start = load_raw(newest, sessions.window_start);
    const ir::Value old_end = load_raw(newest, sessions.window_end);
    code_.jump_if((row_.time < old_start) | (row_.time >= old_end), elsewhere, Odds::Rare);
    // A session past its window_last may need an earlier timer once it grows.
    if (window_.lateness > 0)
      code_.jump_if(old_end - 1 <= site_.watermark(), elsewhere, Odds::Rare);
    if (op_.fires_only_at_close && !spec_.has_timers) {
      store_raw(newest, sessions.window_end, max(old_end, end));
    } else {
      code_.when(end > old_end, [&] {
        store_raw(newest, sessions.window_end, end);
        if (spec_.has_timers) site_.call(primitives::cancel_timers, newest, old_start, end);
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
    if (spec_.latest.exists()) {
      store_raw(entry, spec_.latest, max(load_raw(entry, spec_.latest), row_.time));
    }
    window.set(operators::Contents::Unreported);
    add_row(entry);
    if (op_.history) {
      window.act(count_to_slide(entry), FiredBy::Element);
    } else {
      window.act(window.run_on_element(trigger_arguments_), FiredBy::Element, Odds::Rare);
    }
  }

  void add_row(ir::Value entry) const {
    if (op_.history) {
      store_row(site_, HistoryView(site_, entry).take(contribution_), op_.held, row_);
      return;
    }
    const ir::Value totals = entry.at(spec_.totals);
    accumulate(site_, lower::Group::Mergeable, totals, contribution_);
    if (const state::Field& rows = op_.aggregation.rows; rows.exists()) {
      code_.when(is_worth_holding(site_, totals, row_), [&] {
        const ir::Value record =
            site_.call(primitives::collect_row, site_.address(rows.collection.get()),
                       address_of(totals, rows), contribution_.arrival);
        store_row(site_, record, op_.held, row_);
      });
    }
  }

  ir::Value count_to_slide(ir::Value entry) const {
    const ir::Value unfired = load_raw(entry, op_.unfired) + 1;
    const ir::Value is_due = unfired >= window_.slide_rows;
    store_raw(entry, op_.unfired, is_due.select(code_.word(0), unfired));
    return is_due.select(code_.word(kFire), code_.word(0));
  }

  const Site& site_;
  ir::Function& code_;
  const lower::Windowing& op_;
  const plan::Window& window_;
  const operators::EntrySpec& spec_;
  Row& row_;
  Contribution contribution_;
  std::vector<std::vector<Scalar>> trigger_arguments_;
  ir::Value gap_;
};

}  // namespace

void take(const Site& site, const lower::WindowTables& op, Row row, size_t /*side*/) {
  WindowRow(site, row).run(op);
}

void take(const Site& site, const lower::Slices& op, Row row, size_t /*side*/) {
  WindowRow(site, row).run(op);
}

void take(const Site& site, const lower::Sessions& op, Row row, size_t /*side*/) {
  WindowRow(site, row).run(op);
}

void take(const Site& site, const lower::GlobalWindows& op, Row row, size_t /*side*/) {
  WindowRow(site, row).run(op);
}

}  // namespace flowjit::codegen
