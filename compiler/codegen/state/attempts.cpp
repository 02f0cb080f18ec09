#include "compiler/codegen/state/attempts.h"

#include <fmt/format.h>

namespace flowjit::codegen {

using lower::Group;

AttemptQueue::AttemptQueue(const Site& site, ir::Value entry, const lower::Match::Queue& queue)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Match>()),
      queue_(queue),
      entry_(entry),
      attempts_(site, entry, queue.attempts) {}

ir::Value AttemptQueue::would_follow(ir::Value first, ir::Value start) const {
  if (!queue_.drops_followers) return code_.bit(false);
  const ir::Variable follows = code_.variable(code_.bit(false));
  code_.when(!attempts_.is_empty(), [&] {
    const ir::Value youngest = attempts_.at(attempts_.tail() - 1);
    follows.set((load_raw(youngest, op_.attempt.first) < first) &
                (op_.logical->within ? equal(load_raw(youngest, op_.attempt.start), start)
                                     : code_.bit(true)));
  });
  return follows.get();
}

void AttemptQueue::note_arrival(ir::Value attempt) const {
  if (queue_.backlog) store_raw(attempt, op_.attempt.caught_up, backlog().tail());
}

void AttemptQueue::add_to_backlog(const Contribution& row) const {
  if (op_.defers_totals) return StepLogs(site_, entry_).add(queue_.step, row);
  const Contribution own = for_step(site_, row, queue_.step);
  store_taken_row(site_, backlog().push(), own);
  accumulate(site_, Group::Mergeable, entry_.at(queue_.backlog.value().back), own, Only::Exact);
}

Contribution AttemptQueue::backlog_row(ir::Value number) const {
  return load_taken_row(site_, backlog().at(number), queue_.step);
}

void AttemptQueue::catch_up(ir::Value attempt) const {
  if (!queue_.backlog) return;
  if (!op_.logs.empty()) StepLogs(site_, entry_).catch_up(queue_.step, attempt);
  site_.rarely(differ(load_raw(attempt, op_.attempt.caught_up), backlog().tail()), [&] {
    site_.call_timeless(fmt::format("catch_up{}", queue_.step), {entry_, attempt},
                        [&queue = queue_](const Site& inside) {
                          AttemptQueue(inside, inside.code().parameter(1), queue)
                              .write_catch_up(inside.code().parameter(2));
                        });
  });
}

void AttemptQueue::write_catch_up(ir::Value attempt) const {
  const lower::Match::Backlog& fields = queue_.backlog.value();
  const RingView rows = backlog();
  const ir::Value from = load_raw(attempt, op_.attempt.caught_up);
  const ir::Value totals = attempt.at(op_.attempt.totals);
  code_.when(from >= load_raw(entry_, fields.split), [&] { turn_stacks_over(); });
  merge_totals(site_, totals, rows.at(from).at(op_.backlog_row.suffix), Only::Exact);
  merge_totals(site_, totals, entry_.at(fields.back), Only::Exact);
  if (op_.aggregation.any(std::not_fn(&lower::Accumulator::is_exact))) {
    code_.count(from, rows.tail(), [&](ir::Value number) {
      accumulate(site_, Group::Mergeable, totals, backlog_row(number), Only::Inexact);
    });
  }
  store_raw(attempt, op_.attempt.last, load_raw(rows.at(rows.tail() - 1), op_.backlog_row.number));
  store_raw(attempt, op_.attempt.caught_up, rows.tail());
}

// Gives each row the totals from there to the last.
void AttemptQueue::turn_stacks_over() const {
  const lower::Match::Backlog& fields = queue_.backlog.value();
  const RingView rows = backlog();
  const ir::Value last = rows.tail() - 1;
  code_.count(code_.word(0), rows.size(), [&](ir::Value back) {
    const ir::Value suffix = rows.at(last - back).at(op_.backlog_row.suffix);
    reset(site_, suffix, op_.aggregation.layout());
    accumulate(site_, Group::Mergeable, suffix, backlog_row(last - back), Only::Exact);
    code_.when(back > 0, [&] {
      merge_totals(site_, suffix, rows.at(last - back + 1).at(op_.backlog_row.suffix), Only::Exact);
    });
  });
  reset(site_, entry_.at(fields.back), op_.aggregation.layout());
  store_raw(entry_, fields.split, rows.tail());
}

void AttemptQueue::clear_backlog() const {
  if (queue_.backlog) backlog().pop_all();
}

void AttemptQueue::trim_backlog() const {
  if (!queue_.backlog) return;
  code_.when(
      attempts_.is_empty(), [&] { clear_backlog(); },
      [&] {
        backlog().pop_while([&](ir::Value row) {
          return load_raw(row, op_.backlog_row.number) <= load_raw(oldest(), op_.attempt.first);
        });
      });
}

void move_attempt(const Site& site, ir::Value from, ir::Value to) {
  const state::Layout& layout = *site.get<lower::Match>().matches.items;
  ir::Function& code = site.code();
  code.copy(to, from, layout.size());
  if (layout.owns_memory())
    code.copy(from, code.text(std::string(layout.size(), '\0')), layout.size());
}

void move_to_ring(const Site& site, ir::Value attempt, ir::Value record, const state::Field& ring) {
  const state::Field& first = site.get<lower::Match>().attempt.first;
  const RingView target(site, record, ring);
  const ir::Value own = load_raw(attempt, first);
  move_attempt(site, attempt, target.push());
  site.code().when(target.size() > 1, [&] {
    site.rarely(load_raw(target.at(target.tail() - 2), first) > own, [&] {
      site.call(primitives::sort_last_item, site.address(ring.items.get()),
                address_of(record, ring), site.address(&first));
    });
  });
}

}  // namespace flowjit::codegen
