#include <algorithm>
#include <ranges>

#include "compiler/codegen/operators/key_turn.h"
#include "compiler/codegen/state/attempts.h"
#include "compiler/plan/failures.h"
#include "compiler/plan/traverse.h"

namespace flowjit::codegen {
namespace {

using plan::ExprKind;

// Up to so many attempts each take a row at once, and then need no backlog.
constexpr int64_t kFewAttempts = 8;

std::vector<AttemptQueue> queues_in(const Site& site, ir::Value entry) {
  std::vector<AttemptQueue> queues;
  for (const lower::Match::Queue& queue : site.get<lower::Match>().queues)
    queues.emplace_back(site, entry, queue);
  return queues;
}

ir::Value count_attempts(const Site& site, ir::Value entry) {
  ir::Value count = site.code().word(0);
  for (const AttemptQueue& queue : queues_in(site, entry)) count = count + queue.attempts().size();
  return count;
}

ir::Value holds_nothing(const Site& site, ir::Value entry) {
  return site.get<lower::Match>().previous.empty() ? count_attempts(site, entry).is_zero()
                                                   : site.code().bit(false);
}

// The first row of the oldest attempt, or kAfterAll.
ir::Value oldest_row(const Site& site, std::span<const AttemptQueue> queues) {
  ir::Function& code = site.code();
  const ir::Variable oldest = code.variable(code.word(kAfterAll));
  for (const AttemptQueue& queue : queues) {
    code.when(!queue.attempts().is_empty(), [&] {
      oldest.set(
          min(oldest.get(), load_raw(queue.oldest(), site.get<lower::Match>().attempt.first)));
    });
  }
  return oldest.get();
}

// Restored state may have rows in backlogs where this plan has logs, or the reverse.
void adopt_restored(const Site& site, ir::Value entry) {
  const auto& op = site.get<lower::Match>();
  if (op.logs.empty()) return;
  ir::Value is_foreign =
      op.defers_totals ? site.code().bit(false) : StepLogs(site, entry).has_rows();
  for (const lower::Match::Queue& queue : op.queues) {
    if (op.defers_totals && queue.backlog)
      is_foreign = is_foreign | !RingView(site, entry, queue.backlog->rows).is_empty();
  }
  site.rarely(is_foreign, [&] {
    site.call_timeless("adopt", {entry}, [](const Site& inside) {
      const ir::Value own = inside.code().parameter(1);
      const StepLogs logs(inside, own);
      for (const AttemptQueue& queue : queues_in(inside, own)) {
        inside.code().count(queue.attempts().head(), queue.attempts().tail(),
                            [&](ir::Value number) {
                              queue.catch_up(queue.attempts().at(number));
                              logs.settle(queue.attempts().at(number));
                            });
        queue.clear_backlog();
      }
      logs.drop_before(inside.code().word(kAfterAll));
    });
  });
}

using AggregateValues = std::map<uint32_t, Scalar>;

void read_aggregates_in(const Site& site, ir::Value attempt, const plan::Expr& expr,
                        AggregateValues& values) {
  plan::for_each_node(expr, [&](const plan::Expr& node) {
    if (node.kind != ExprKind::Aggregate || values.contains(node.index)) return;
    values[node.index] =
        read_aggregate(site, attempt.at(site.get<lower::Match>().attempt.totals), node.index);
  });
}

struct Outcome {
  ir::Value time;
  ir::Value flushed;
  ir::Value is_expired;
};

void give_result(const KeyTurn& turn, ir::Value attempt, const Outcome& result) {
  StepLogs(turn.site(), turn.entry()).settle(attempt);
  turn.site().call_outlined(
      "result", {turn.key(), attempt, result.time, result.flushed, result.is_expired},
      [](const Site& site) {
        ir::Function& code = site.code();
        const std::vector<plan::Definition>& results = site.get<lower::Match>().logical->results;
        AggregateValues aggregates;
        for (const plan::Definition& each : results)
          read_aggregates_in(site, code.parameter(2), *each.value, aggregates);
        Row row = row_of_keys(site, code.parameter(1), code.parameter(3), code.parameter(4));
        const auto leaf = [&](const plan::Expr& node) {
          return node.kind == ExprKind::Expired ? present(kBool, code.parameter(5))
                                                : aggregates.at(node.index);
        };
        define({site, &row, leaf}, results, row);
        give(site, std::move(row));
      });
}

// Offers a row to its key's attempts.
class Offer {
 public:
  Offer(const Site& site, const Row& row)
      : site_(site),
        code_(site.code()),
        op_(site.get<lower::Match>()),
        match_(*op_.logical),
        attempt_(*op_.matches.items),
        row_(row) {}

  void write(ir::Value ordinal) {
    if (!op_.previous.empty()) find_entry(ordinal);
    const std::vector<Scalar> current = read_previous();
    judge_row();
    if (op_.previous.empty()) {
      if (!match_.is_strict && !match_.expire)
        code_.jump_if(!any_guard([](const auto&) { return true; }), row_.dropped);
      find_entry(ordinal);
    }
    keep_previous(current);
    adopt_restored(site_, entry());
    taken_.arrival = load_raw(entry(), op_.rows_taken) + 1;

    // From the last, so that an attempt which moves on does not meet the row again.
    for (const AttemptQueue& queue : queues_ | std::views::reverse) offer_to(queue);
    code_.when(match_.overlaps ? code_.bit(true) : matches().is_empty(), [&] { start_attempt(); });
    code_.when(!matches().is_empty(), [&] { give_matches(); });
    if (op_.defers_totals) StepLogs(site_, entry()).drop_before(oldest_row(site_, queues_));

    const ir::Value blank = holds_nothing(site_, entry());
    store_raw(entry(), op_.rows_taken, blank.select(code_.word(0), taken_.arrival));
    if (match_.within) {
      Scalar deadline = load(entry(), op_.timers[0].time);
      deadline.null = deadline.null | blank;
      store(site_, entry(), op_.timers[0].time, deadline);
    }
    turn().end(blank);
  }

 private:
  const KeyTurn& turn() const { return turn_.value(); }
  ir::Value entry() const { return turn().entry(); }
  RingView matches() const { return {site_, turn().workspace(), op_.matches}; }

  void find_entry(ir::Value ordinal) {
    turn_.emplace(site_, row_, ordinal);
    queues_ = queues_in(site_, entry());
  }

  // Gives this row's values.
  std::vector<Scalar> read_previous() {
    std::vector<Scalar> current;
    for (size_t index = 0; index < op_.previous.size(); ++index) {
      const plan::Previous& planned = match_.previous[index];
      current.push_back(evaluate({site_, &row_}, *planned.value));
      const RingView ring(site_, entry(), op_.previous[index].ring);
      const ScalarVariable value(code_, planned.value->type);
      code_.when(equal(ring.size(), planned.rows_back), [&] {
        value.set(detach(site_, load(ring.at(ring.head()), op_.previous[index].value)));
      });
      previous_.push_back(value.get());
    }
    return current;
  }

  void keep_previous(std::span<const Scalar> current) const {
    for (size_t index = 0; index < current.size(); ++index) {
      const RingView ring(site_, entry(), op_.previous[index].ring);
      code_.when(equal(ring.size(), match_.previous[index].rows_back), [&] { ring.pop(); });
      store(site_, ring.push(), op_.previous[index].value, current[index]);
    }
  }

  template <typename Test>
  ir::Value any_guard(Test is_among) const {
    ir::Value any = code_.bit(false);
    for (size_t step = 0; step < guards_.size(); ++step) {
      if (is_among(step)) any = any | guards_[step];
    }
    return any;
  }

  // All that can reject the row.
  void judge_row() {
    const Scope scope{site_, &row_, [&](const plan::Expr& node) { return previous_[node.index]; }};
    for (const plan::PatternStep& step : match_.steps) {
      guards_.push_back(step.guard ? evaluate(scope, *step.guard).holds() : code_.bit(true));
    }
    const ir::Value may_be_taken =
        any_guard([&](size_t step) { return !match_.steps[step].is_negated; });
    taken_.time = row_.time;
    for (const lower::Operands& operands : op_.aggregation.operands) {
      taken_.operands.push_back(evaluate_operands(
          scope, operands, operands.step ? guards_[*operands.step] : may_be_taken));
    }
  }

  ir::Value passes_test(size_t step, ir::Value attempt) const {
    const plan::Expr& test = *match_.steps[step].test;
    AggregateValues aggregates;
    read_aggregates_in(site_, attempt, test, aggregates);
    const auto leaf = [&](const plan::Expr& node) {
      return node.kind == ExprKind::Previous ? previous_[node.index] : aggregates.at(node.index);
    };
    return evaluate({site_, &row_, leaf, true}, test).holds();
  }

  void when_it_fits(size_t step, ir::Value attempt, const ir::Function::Body& body) const {
    code_.when(guards_[step], [&] {
      code_.when(match_.steps[step].test ? passes_test(step, attempt) : code_.bit(true), body);
    });
  }

  void take_row(size_t step, ir::Value attempt) const {
    if (op_.defers_totals && op_.logs.contains(step))
      return StepLogs(site_, entry()).take(step, taken_, attempt);
    accumulate(site_, lower::Group::Mergeable, attempt.at(op_.attempt.totals),
               for_step(site_, taken_, step));
    store_raw(attempt, op_.attempt.last, taken_.arrival);
  }

  void offer_to(const AttemptQueue& queue) const {
    const lower::Match::Queue& planned = queue.plan();
    const ir::Value may_move =
        any_guard([&](size_t step) { return std::ranges::count(planned.later_steps, step) != 0; });
    const ir::Value may_stay = planned.has_room ? guards_[planned.step] : code_.bit(false);
    const ir::Value is_affected = match_.is_strict ? code_.bit(true) : may_move | may_stay;
    code_.when(is_affected & !queue.attempts().is_empty(), [&] {
      if (!planned.backlog || !planned.backlog->is_used) return offer_to_each(queue);
      code_.when(
          may_stay & !may_move & (queue.attempts().size() > kFewAttempts),
          [&] { queue.add_to_backlog(taken_); }, [&] { offer_to_each(queue); });
    });
  }

  struct Fates {
    ir::Label stays;
    ir::Label leaves;
    ir::Label has_won;  // No younger attempt matters any more.
  };

  // Those that stay close ranks.
  void offer_to_each(const AttemptQueue& queue) const {
    const RingView& ring = queue.attempts();
    const ir::Variable kept = code_.variable(ring.head());
    const ir::Label has_won = code_.label();
    code_.count(ring.head(), ring.tail(), [&](ir::Value number) {
      const Fates fates{code_.label(), code_.label(), has_won};
      const ir::Label next = code_.label();
      decide(queue, ring.at(number), fates);
      code_.place(fates.stays);
      code_.when(differ(kept.get(), number),
                 [&] { move_attempt(site_, ring.at(number), ring.at(kept.get())); });
      kept.set(kept.get() + 1);
      code_.jump(next);
      code_.place(fates.leaves);
      code_.when(equal(kept.get(), ring.head()), [&] {
        kept.set(number + 1);
        ring.set_head(number + 1);
      });
      code_.place(next);
    });
    ring.set_tail(kept.get());
    code_.place(has_won);
    queue.clear_backlog();
  }

  void decide(const AttemptQueue& queue, ir::Value attempt, const Fates& fates) const {
    const lower::Match::Queue& planned = queue.plan();
    const auto end = [&] {
      release(site_, attempt, attempt_);
      code_.jump(fates.leaves);
    };
    const bool may_be_tested = std::ranges::any_of(
        planned.later_steps, [&](size_t step) { return match_.steps[step].test != nullptr; });
    if (planned.backlog && (!planned.backlog->is_used || may_be_tested)) queue.catch_up(attempt);
    for (const size_t step : planned.later_steps) {
      when_it_fits(step, attempt, [&] {
        if (match_.steps[step].is_negated) return end();
        queue.catch_up(attempt);
        take_row(step, attempt);
        store_raw(attempt, op_.attempt.count, code_.word(1));
        move_on(attempt, op_.queue_for(step, 1), fates);
      });
    }
    if (planned.has_room) {
      when_it_fits(planned.step, attempt, [&] {
        queue.catch_up(attempt);
        take_row(planned.step, attempt);
        if (!planned.backlog) {
          code_.when(increment(address_of(attempt, op_.attempt.count)) > planned.most, [&] {
            move_on(attempt, op_.queue_for(planned.step, planned.most + 1), fates);
          });
        }
        code_.jump(fates.stays);
      });
    }
    if (match_.is_strict) end();
  }

  void move_on(ir::Value attempt, const lower::Match::Queue* target, const Fates& fates) const {
    if (target == nullptr) {
      move_to_ring(site_, attempt, turn().workspace(), op_.matches);
      // A test that fails stops the run, whichever attempt it is for.
      const bool tests_can_fail =
          std::ranges::any_of(match_.steps, [&](const plan::PatternStep& step) {
            return step.test && plan::any_node(*step.test, [&](const plan::Expr& node) {
                     return node.kind == ExprKind::Aggregate
                                ? plan::can_fail(match_.aggregates[node.index])
                                : node.call && node.call->can_fail;
                   });
          });
      return code_.jump(match_.overlaps || tests_can_fail ? fates.leaves : fates.has_won);
    }
    const AttemptQueue queue(site_, entry(), *target);
    code_.when(
        queue.would_follow(load_raw(attempt, op_.attempt.first),
                           load_raw(attempt, op_.attempt.start)),
        [&] { release(site_, attempt, attempt_); },
        [&] {
          queue.note_arrival(attempt);
          move_to_ring(site_, attempt, entry(), target->attempts);
        });
    code_.jump(fates.leaves);
  }

  void start_attempt() const {
    const ir::Label done = code_.label();
    code_.jump_if(!guards_[0], done);
    if (match_.steps[0].test) {
      const ir::Value empty = code_.memory(attempt_.size());
      initialize(site_, empty, attempt_);
      const ir::Value passes = passes_test(0, empty);
      release(site_, empty, attempt_);
      code_.jump_if(!passes, done);
    }
    const lower::Match::Queue* const target = op_.queue_for(0, 1);
    if (target == nullptr) {
      fill_new(matches().push());
      return code_.place(done);
    }
    const AttemptQueue queue(site_, entry(), *target);
    code_.jump_if(queue.would_follow(taken_.arrival, row_.time), done);
    turn().stop_if(count_attempts(site_, entry()) >= plan::kMaxAttempts,
                   site_.stage().logical->span, plan::kTooManyAttempts);
    queue.note_arrival(fill_new(queue.attempts().push()));
    if (match_.within) {
      code_.when(load(entry(), op_.timers[0].time).null, [&] {
        turn().set_timer(op_.timers[0], present(kTime, row_.time + *match_.within));
      });
    }
    code_.place(done);
  }

  ir::Value fill_new(ir::Value attempt) const {
    initialize(site_, attempt, attempt_);
    store_raw(attempt, op_.attempt.first, taken_.arrival);
    store_raw(attempt, op_.attempt.start, row_.time);
    store_raw(attempt, op_.attempt.count, code_.word(1));
    take_row(0, attempt);
    return attempt;
  }

  void give_matches() const {
    const RingView ring = matches();
    // Each is freed before the next gets its totals.
    code_.repeat([&](ir::Label done) {
      give_result(turn(), ring.at(ring.head()), {row_.time, row_.flushed, code_.bit(false)});
      ring.pop();
      code_.jump_if(match_.overlaps ? ring.is_empty() : code_.bit(true), done);
    });
    if (match_.overlaps) return;
    ring.pop_all();
    for (const AttemptQueue& queue : queues_) {
      queue.attempts().pop_all();
      queue.clear_backlog();
    }
  }

  const Site& site_;
  ir::Function& code_;
  const lower::Match& op_;
  const plan::Match& match_;
  const state::Layout& attempt_;
  const Row& row_;
  std::optional<KeyTurn> turn_;
  std::vector<AttemptQueue> queues_;
  std::vector<Scalar> previous_;
  std::vector<ir::Value> guards_;
  Contribution taken_;
};

void offer_row(const Site& site, const Row& row, ir::Value ordinal) {
  Offer(site, row).write(ordinal);
}

// Ends attempts from the oldest on: at their deadline those that are due, and otherwise all.
void end_attempts(const KeyTurn& turn, ir::Value now, ir::Value horizon, bool is_deadline) {
  const Site& site = turn.site();
  ir::Function& code = site.code();
  const auto& op = site.get<lower::Match>();
  const plan::Match& match = *op.logical;
  const std::vector<AttemptQueue> queues = queues_in(site, turn.entry());
  const auto first_of = [&](ir::Value attempt) { return load_raw(attempt, op.attempt.first); };

  const auto end_oldest = [&](const AttemptQueue& queue, ir::Label done) {
    const ir::Value attempt = queue.oldest();
    if (is_deadline) {
      const ir::Value deadline = load_raw(attempt, op.attempt.start) + match.within.value();
      code.when(deadline > now, [&] {
        turn.set_timer(op.timers[0], present(kTime, deadline));
        code.jump(done);
      });
      turn.pass(now);
    }
    const ir::Value matches =
        is_deadline && queue.plan().matches_at_deadline ? now <= horizon : code.bit(false);
    code.when(match.gives_expired ? code.bit(true) : matches, [&] {
      queue.catch_up(attempt);
      give_result(turn, attempt, {now, differ(horizon, kAfterAll) & !matches, !matches});
    });
    const ir::Value last = load_raw(attempt, op.attempt.last);
    queue.attempts().pop();
    code.when(match.overlaps ? code.bit(false) : matches, [&] {
      for (const AttemptQueue& other : queues)
        other.attempts().pop_while([&](ir::Value each) { return first_of(each) <= last; });
    });
  };

  code.repeat([&](ir::Label done) {
    const ir::Value oldest = oldest_row(site, queues);
    code.jump_if(equal(oldest, kAfterAll), done);
    for (const AttemptQueue& queue : queues) {
      code.when(!queue.attempts().is_empty(), [&] {
        code.when(equal(first_of(queue.oldest()), oldest), [&] { end_oldest(queue, done); });
      });
    }
  });
  for (const AttemptQueue& queue : queues) queue.trim_backlog();
  if (!op.logs.empty()) StepLogs(site, turn.entry()).drop_before(oldest_row(site, queues));
}

// An aggregate that an upgrade has added lacks no rows of a step that the attempt has yet to reach.
void close_gaps(const Site& site, ir::Value entry) {
  const auto& op = site.get<lower::Match>();
  for (const AttemptQueue& queue : queues_in(site, entry)) {
    for (const auto& accumulator : op.aggregation.accumulators) {
      if (!accumulator->gap.exists() ||
          op.aggregation.operands[accumulator->operands].step <= queue.plan().step)
        continue;
      site.code().count(queue.attempts().head(), queue.attempts().tail(), [&](ir::Value number) {
        store_raw(queue.attempts().at(number).at(op.attempt.totals), accumulator->gap,
                  site.code().word(0));
      });
    }
  }
}

}  // namespace

void take(const Site& site, const lower::Match& /*op*/, Row row, size_t /*side*/) {
  take_in_time_order(site, std::move(row), offer_row);
}

void define_hooks(Unit& unit, const lower::Match& op) {
  define_release_hook(unit, op, offer_row);
  define_hook(unit, op, op.rebuild, "rebuild", [](const Site& site, ir::Value entry) {
    close_gaps(site, entry);
    KeyTurn(site, entry).end(holds_nothing(site, entry));
  });
  if (op.logical->within) {
    define_hook(unit, op, op.timers[0].run, "deadline",
                [](const Site& site, ir::Value entry, ir::Value now, ir::Value horizon) {
                  const KeyTurn turn(site, entry);
                  end_attempts(turn, now, horizon, true);
                  turn.end(holds_nothing(site, entry));
                });
  }
  if (op.logical->gives_expired) {
    define_hook(unit, op, op.forget, "forget",
                [](const Site& site, ir::Value entry, ir::Value now, ir::Value horizon) {
                  end_attempts(KeyTurn(site, entry), now, horizon, false);
                });
  }
}

}  // namespace flowjit::codegen
