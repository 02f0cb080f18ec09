#include "compiler/codegen/state/history.h"

namespace flowjit::codegen {

using lower::Group;

HistoryView::HistoryView(const Site& site, ir::Value entry)
    : site_(site),
      code_(site.code()),
      history_(*site.get<lower::Aggregating>().history),
      aggregation_(site.get<lower::Aggregating>().aggregation),
      entry_(entry),
      ring_(site, entry, history_.ring),
      back_(entry.at(site.get<operators::EntrySpec>().totals)),
      is_keyed_(!site.stage().keys().empty()) {}

ir::Value HistoryView::admitted() const {
  return history_.closed_right ? ring_.tail() : load_raw(entry_, history_.admitted);
}

Contribution HistoryView::stored_row(ir::Value number) const {
  const ir::Value item = ring_.at(number);
  Contribution row{.operands = load_contribution(site_, item), .arrival = number};
  if (history_.time.exists()) row.time = load_raw(item, history_.time);
  return row;
}

void HistoryView::admit_while(const RowTest& test) const {
  code_.repeat([&](ir::Label done) {
    const ir::Value number = admitted();
    code_.jump_if(equal(number, ring_.tail()), done);
    const ir::Value item = ring_.at(number);
    code_.jump_if(!test(number), done);
    merge_totals(site_, back_, item.at(history_.item_totals));
    if (history_.keeps_operands)
      accumulate(site_, Group::Undoable, entry_.at(history_.undoable), stored_row(number));
    store_raw(entry_, history_.admitted, number + 1);
  });
}

void HistoryView::pop() const {
  if (aggregation_.layout(Group::Undoable).size() != 0) {
    undo(site_, entry_.at(history_.undoable), stored_row(ring_.head()));
  }
  ring_.pop();
}

void HistoryView::evict_while(const RowTest& test) const {
  code_.repeat([&](ir::Label done) {
    code_.jump_if(equal(ring_.head(), admitted()), done, ir::Odds::Rare);
    code_.jump_if(!test(ring_.head()), done);
    pop();
  });
  restack_if_needed();
}

void HistoryView::evict(ir::Value time) const {
  const int64_t reach = history_.size - (history_.closed_left ? 0 : 1);
  if (history_.is_span)
    return evict_while([&](ir::Value number) { return time_at(number) < time - reach; });
  code_.when(admitted() - ring_.head() > reach, [&] { pop(); }, ir::Odds::Usual);
  restack_if_needed();
}

void HistoryView::restack_if_needed() const {
  code_.when(
      ring_.head() > load_raw(entry_, history_.split),
      [&] {
        site_.call_outlined("restack", {entry_}, [](const Site& site) {
          // The back has lost a row, so its rows each get a suffix and it starts again.
          const HistoryView view(site, site.code().parameter(1));
          view.sum_suffixes(view.admitted(), Only::All);
          store_raw(view.entry_, view.history_.split, view.admitted());
          reset(site, view.back_, view.aggregation_.layout());
        });
      },
      ir::Odds::Rare);
}

void HistoryView::sum_suffixes(ir::Value end, Only only) const {
  code_.count(code_.word(1), max(end - ring_.head(), code_.word(1)), [&](ir::Value done) {
    const ir::Value next = end - done;
    merge_totals(site_, ring_.at(next - 1).at(history_.item_totals),
                 ring_.at(next).at(history_.item_totals), only);
  });
}

void HistoryView::rebuild() const {
  const ir::Value split = load_raw(entry_, history_.split);
  code_.count(ring_.head(), ring_.tail(), [&](ir::Value number) {
    const ir::Value item = ring_.at(number);
    const Row held =
        load_row(item, site_.get<lower::Aggregating>().held, code_.word(0), code_.exit());
    for (const lower::Operands& fields : aggregation_.operands) {
      if (fields.is_rebuilt)
        store_operands(site_, item, fields, evaluate_operands({site_, &held}, fields));
    }
    const Contribution row = stored_row(number);
    accumulate(site_, Group::Mergeable, item.at(history_.item_totals), row, Only::Rebuilt);
    code_.when(number < admitted(), [&] {
      code_.when(number >= split, [&] {
        if (history_.closed_right)
          return accumulate(site_, Group::Mergeable, back_, row, Only::Rebuilt);
        merge_totals(site_, back_, item.at(history_.item_totals), Only::Rebuilt);
      });
      accumulate(site_, Group::Undoable, entry_.at(history_.undoable), row, Only::Rebuilt);
    });
  });
  sum_suffixes(split, Only::Rebuilt);
}

ir::Value HistoryView::take(Contribution row) const {
  if (!history_.closed_right) {
    admit_while([&](ir::Value number) {
      return history_.is_span ? time_at(number) < row.time : code_.bit(true);
    });
  }
  evict(row.time);
  return append(std::move(row));
}

ir::Value HistoryView::append(Contribution row) const {
  row.arrival = ring_.tail();
  const ir::Value item = ring_.push();
  if (history_.time.exists()) store_raw(item, history_.time, row.time);
  if (is_keyed_) {
    ring_.prefetch_after(ring_.tail());
    ring_.prefetch_after(ring_.head());
  }
  if (history_.keeps_operands) store_contribution(site_, item, row);
  initialize(site_, item.at(history_.item_totals), aggregation_.layout());
  accumulate(site_, Group::Mergeable, item.at(history_.item_totals), row);
  if (history_.closed_right) {
    accumulate(site_, Group::Mergeable, back_, row);
    accumulate(site_, Group::Undoable, entry_.at(history_.undoable), row);
  }
  return item;
}

Summary HistoryView::summarize() const {
  const state::Layout& layout = aggregation_.layout();
  const ir::Value total = code_.memory(layout.size());
  initialize(site_, total, layout);
  code_.when(
      ring_.head() < load_raw(entry_, history_.split),
      [&] {
        const ir::Value suffix = ring_.at(ring_.head()).at(history_.item_totals);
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
