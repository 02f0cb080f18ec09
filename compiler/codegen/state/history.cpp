#include "compiler/codegen/state/history.h"

namespace flowjit::codegen {

using lower::Fate;
using lower::Group;
using plan::Frame;

constexpr int64_t kCacheLine = 64;

constexpr int code_of(Fate fate) { return static_cast<int>(fate); }

HistoryView::HistoryView(const Site& site, ir::Value entry)
    : site_(site),
      code_(site.code()),
      history_(*site.stage().history),
      aggregation_(site.stage().aggregation),
      entry_(entry),
      ring_(site, entry, history_.ring),
      back_(entry.at(site.stage().totals)),
      is_keyed_(!probed_keys(site.stage()).empty()) {}

ir::Value HistoryView::admitted() const {
  return history_.closed_right ? ring_.tail() : load_raw(entry_, history_.admitted);
}

Contribution HistoryView::stored_row(ir::Value number) const {
  const ir::Value item = ring_.at(number);
  Contribution row{.arrival = number};
  if (history_.time.exists()) row.time = load_raw(item, history_.time);
  for (const lower::Intake& intake : aggregation_.intakes) {
    const ir::Value fate = load_raw(item, intake.taken);
    Operands& operands = row.intakes.emplace_back(
        Operands{equal(fate, code_of(Fate::Taken)), differ(fate, code_of(Fate::Skipped))});
    for (const state::Field& field : intake.errors)
      operands.errors.push_back(load_raw(item, field));
    for (const state::Field& field : intake.values) operands.values.push_back(load(item, field));
  }
  return row;
}

void HistoryView::store_operands(ir::Value item, const Contribution& row) const {
  for (size_t index = 0; index < row.intakes.size(); ++index) {
    const lower::Intake& intake = aggregation_.intakes[index];
    const Operands& operands = row.intakes[index];
    ir::Value fate = operands.taken.to(ir::Kind::Byte);
    if (intake.filter) {
      fate = (operands.passes & !operands.taken).select(fate.like(code_of(Fate::Null)), fate);
    }
    store_raw(item, intake.taken, fate);
    for (size_t value = 0; value < intake.values.size(); ++value) {
      store(site_, item, intake.values[value], operands.values[value]);
    }
    for (size_t error = 0; error < intake.errors.size(); ++error) {
      store_raw(item, intake.errors[error], operands.errors[error]);
    }
  }
}

void HistoryView::total_alone(ir::Value item, const Contribution& row) const {
  initialize(site_, item.at(history_.suffix), aggregation_.layout());
  accumulate(site_, Group::Mergeable, item.at(history_.suffix), row);
}

void HistoryView::admit(const Contribution& row) const {
  accumulate(site_, Group::Mergeable, back_, row);
  accumulate(site_, Group::Undoable, entry_.at(history_.undoable), row);
}

void HistoryView::admit_earlier_rows(ir::Value time) const {
  code_.repeat([&](ir::Label done) {
    const ir::Value number = admitted();
    code_.jump_if(equal(number, ring_.tail()), done);
    const Contribution row = stored_row(number);
    if (history_.frame == Frame::Span) code_.jump_if(row.time >= time, done);
    admit(row);
    store_raw(entry_, history_.admitted, number + 1);
  });
}

void HistoryView::evict(ir::Value time) const {
  const auto pop = [&] {
    if (aggregation_.layout(Group::Undoable).size() != 0) {
      undo(site_, entry_.at(history_.undoable), stored_row(ring_.head()));
    }
    ring_.pop();
  };
  if (history_.frame == Frame::Rows) {
    const int64_t earlier_rows = history_.size - (history_.closed_left ? 0 : 1);
    code_.when(admitted() - ring_.head() > earlier_rows, pop, ir::Odds::Usual);
  } else {
    const ir::Value earliest = time - (history_.size - (history_.closed_left ? 0 : 1));
    code_.repeat([&](ir::Label done) {
      code_.jump_if(equal(ring_.head(), admitted()), done, ir::Odds::Rare);
      code_.jump_if(load_raw(ring_.at(ring_.head()), history_.time) >= earliest, done);
      pop();
    });
  }
  code_.when(
      ring_.head() > load_raw(entry_, history_.split),
      [&] {
        site_.call_outlined("restack", {entry_}, [](const Site& site) {
          HistoryView(site, site.code().parameter(1)).restack();
        });
      },
      ir::Odds::Rare);
}

// The back has lost a row, so its rows each get a suffix and it starts again.
void HistoryView::restack() const {
  const state::Layout& layout = aggregation_.layout();
  const ir::Value end = admitted();
  code_.count(code_.word(0), end - ring_.head(), [&](ir::Value done) {
    const ir::Value number = end - done - 1;
    const ir::Value suffix = ring_.at(number).at(history_.suffix);
    if (history_.keeps_operands) total_alone(ring_.at(number), stored_row(number));
    code_.when(
        done > 0, [&] { merge_totals(site_, suffix, ring_.at(number + 1).at(history_.suffix)); },
        ir::Odds::Usual);
  });
  store_raw(entry_, history_.split, end);
  reset(site_, back_, layout);
}

ir::Value HistoryView::take(Contribution row) const {
  if (!history_.closed_right) admit_earlier_rows(row.time);
  evict(row.time);
  row.arrival = ring_.tail();
  const ir::Value item = ring_.push();
  if (history_.time.exists()) store_raw(item, history_.time, row.time);
  if (is_keyed_) {
    // The key's next row is far off, and would find both ends of its ring out of the cache.
    const int64_t ahead = kCacheLine / static_cast<int64_t>(history_.ring.items->size()) + 1;
    ring_.at(ring_.tail() + ahead).prefetch();
    ring_.at(ring_.head() + ahead).prefetch();
  }
  if (history_.keeps_operands) {
    store_operands(item, row);
  } else {
    total_alone(item, row);
  }
  if (history_.closed_right) admit(row);
  return item;
}

Summary HistoryView::summarize() const {
  const state::Layout& layout = aggregation_.layout();
  const ir::Value total = code_.memory(layout.size());
  initialize(site_, total, layout);
  code_.when(
      ring_.head() < load_raw(entry_, history_.split),
      [&] {
        const ir::Value suffix = ring_.at(ring_.head()).at(history_.suffix);
        if (layout.owns_memory()) {
          merge_totals(site_, total, suffix);
        } else {
          code_.copy(total, suffix, layout.size());
        }
      },
      ir::Odds::Usual);
  merge_totals(site_, total, back_);

  const state::Layout& redone = aggregation_.layout(Group::Recomputed);
  const ir::Value recomputed = code_.memory(redone.size());
  if (redone.size() != 0) {
    initialize(site_, recomputed, redone);
    code_.count(ring_.head(), admitted(), [&](ir::Value number) {
      accumulate(site_, Group::Recomputed, recomputed, stored_row(number));
    });
  }
  Summary summary{read_aggregates(site_, {total, entry_.at(history_.undoable), recomputed},
                                  admitted() - ring_.head()),
                  holds_flushed_row(site_, total)};
  release(site_, total, layout);
  release(site_, recomputed, redone);
  return summary;
}

}  // namespace flowjit::codegen
