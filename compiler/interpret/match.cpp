// The rules of `match` as they are written: every attempt is kept, with all its rows.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <list>

#include "base/downcast.h"
#include "compiler/interpret/aggregate.h"
#include "compiler/interpret/keyed_stage.h"
#include "compiler/plan/failures.h"
#include "compiler/plan/traverse.h"

namespace flowjit::interpret {
namespace {

using plan::PatternStep;

class Match final : public KeyedStage {
 public:
  Match(World& world, const plan::Stage& stage, const plan::Match& op)
      : KeyedStage(world, stage, op), op_(op) {}

 private:
  struct Taken {
    size_t step;
    std::shared_ptr<const Contribution> row;
  };

  struct Attempt {
    int64_t name = 0;   // For the trace.
    int64_t first = 0;  // These two number rows of the key.
    int64_t last = 0;
    size_t step = 0;
    int64_t count = 0;
    std::vector<Taken> rows;

    int64_t start() const { return rows.front().row->time; }
  };

  struct Attempts final : Entry {
    bool is_blank() const override { return open.empty() && previous.empty(); }
    int64_t next_timer(bool is_clock) const override {
      return is_clock || !within || open.empty() ? kAfterAll : open.front().start() + *within;
    }

    std::optional<int64_t> within;
    std::list<Attempt> open;  // From the oldest.
    int64_t rows = 0;
    std::deque<std::vector<Value>> previous;  // From the latest row back.
  };

  struct Offer {
    const Row& row;
    std::vector<Value> previous;
    std::vector<bool> guards;
    std::shared_ptr<const Contribution> contribution;
    int64_t number = 0;
  };

  enum class Fate : uint8_t { Stays, Ends, Matches };

  std::unique_ptr<Entry> blank_entry() const override {
    auto entry = std::make_unique<Attempts>();
    entry->within = op_.within;
    return entry;
  }

  // All that can make the row bad, and then what it changes whatever the attempts do.
  Offer judge(Attempts& state, const Row& row) const {
    Offer offer{row};
    std::vector<Value> current;
    int64_t reach = 0;
    for (const auto& [value, rows_back, labels, kind] : op_.previous) {
      offer.previous.push_back(rows_back <= std::ssize(state.previous)
                                   ? state.previous[rows_back - 1][current.size()]
                                   : Value(value->type));
      current.push_back(evaluate(*value, row));
      reach = std::max(reach, rows_back);
    }
    const Scope scope{.row = &row, .previous = offer.previous};
    bool may_be_taken = false;
    for (const PatternStep& step : op_.steps) {
      offer.guards.push_back(!step.guard || is_true(evaluate(*step.guard, scope)));
      may_be_taken |= offer.guards.back() && !step.is_negated;
    }
    Contribution contribution{row.time};
    for (const plan::Aggregate& aggregate : op_.aggregates) {
      const bool applies = aggregate.step ? bool(offer.guards[*aggregate.step]) : may_be_taken;
      contribution.parts.push_back(applies ? part_of(aggregate, scope) : Contribution::Part());
    }
    offer.contribution = std::make_shared<const Contribution>(std::move(contribution));

    offer.number = ++state.rows;
    state.previous.push_front(std::move(current));
    if (std::ssize(state.previous) > reach) state.previous.pop_back();
    return offer;
  }

  bool on_row(Entry& entry, const Row& row) override {
    auto& state = downcast<Attempts>(entry);
    const Offer offer = judge(state, row);
    std::list<Attempt> matches;
    fatally([&] { offer_to_all(state, offer, matches); }, row.origin);
    for (const Attempt& attempt : matches) {
      if (!op_.overlaps && &attempt != &matches.front()) {
        note(state, attempt, [&] { return ended_by(matches.front()); });
        continue;
      }
      note(state, attempt, [] { return "matches"; });
      give(state, attempt, {row.time, row.flushed, false});
    }
    if (!matches.empty()) end_overlapped(state, matches.front());
    return op_.is_strict || op_.expire || !op_.previous.empty() ||
           std::ranges::count(offer.guards, true) != 0;
  }

  void offer_to_all(Attempts& state, const Offer& offer, std::list<Attempt>& matches) {
    for (auto next = state.open.begin(); next != state.open.end();) {
      const auto attempt = next++;
      const Fate fate = decide(state, *attempt, offer);
      if (fate == Fate::Ends) state.open.erase(attempt);
      if (fate == Fate::Matches) matches.splice(matches.end(), state.open, attempt);
    }
    Attempt fresh{.first = offer.number};
    if ((!op_.overlaps && !matches.empty()) || !fits(0, fresh, offer)) return;
    if (std::ssize(state.open) >= plan::kMaxAttempts)
      stop(state, plan::kTooManyAttempts, stage_.span, offer.row.origin);
    fresh.name = ++started_;
    (take_row(state, fresh, 0, offer) == Fate::Matches ? matches : state.open)
        .push_back(std::move(fresh));
  }

  Fate decide(const Attempts& state, Attempt& attempt, const Offer& offer) const {
    const PatternStep& own = op_.steps[attempt.step];
    for (size_t later = attempt.step + 1; attempt.count >= own.least && later < op_.steps.size();
         ++later) {
      const PatternStep& step = op_.steps[later];
      if (fits(later, attempt, offer)) {
        if (!step.is_negated) return take_row(state, attempt, later, offer);
        note(state, attempt, [&] {
          return fmt::format("ends: the row at {} fits `no {}`", time_text(offer.row.time),
                             step.name);
        });
        return Fate::Ends;
      }
      if (step.least > 0) break;
    }
    if (attempt.count < own.most && fits(attempt.step, attempt, offer))
      return take_row(state, attempt, attempt.step, offer);
    if (!op_.is_strict) return Fate::Stays;
    note(state, attempt, [&] {
      return fmt::format("ends: it is `strict` and waits for {}, which the row at {} does not fit",
                         awaited(attempt), time_text(offer.row.time));
    });
    return Fate::Ends;
  }

  bool fits(size_t step, const Attempt& attempt, const Offer& offer) const {
    const plan::ExprPtr& test = op_.steps[step].test;
    if (!offer.guards[step] || !test) return offer.guards[step];
    std::vector<Value> aggregates(op_.aggregates.size());
    work_out_aggregates(*test, attempt, aggregates);
    return is_true(
        evaluate(*test, {.row = &offer.row, .aggregates = aggregates, .previous = offer.previous}));
  }

  Fate take_row(const Attempts& state, Attempt& attempt, size_t step, const Offer& offer) const {
    attempt.count = step == attempt.step ? attempt.count + 1 : 1;
    attempt.step = step;
    attempt.last = offer.number;
    attempt.rows.push_back({step, offer.contribution});
    note(state, attempt, [&] {
      return fmt::format("{}takes the row at {} as `{}`{}",
                         attempt.rows.size() == 1 ? "starts, and " : "", time_text(offer.row.time),
                         op_.steps[step].name,
                         op_.steps[step].most == 1 ? "" : fmt::format(" number {}", attempt.count));
    });
    return step + 1 == op_.steps.size() && attempt.count == op_.steps[step].most ? Fate::Matches
                                                                                 : Fate::Stays;
  }

  void work_out_aggregates(const plan::Expr& reader, const Attempt& attempt,
                           std::vector<Value>& values) const {
    plan::for_each_node(reader, [&](const plan::Expr& node) {
      if (node.kind != plan::ExprKind::Aggregate) return;
      const plan::Aggregate& aggregate = op_.aggregates[node.index];
      std::deque<Contribution> own;
      std::vector<const Contribution*> rows;
      for (const auto& [step, row] : attempt.rows) {
        if (aggregate.step.value_or(step) == step)
          rows.push_back(&own.emplace_back(Contribution{row->time, {row->parts[node.index]}}));
      }
      values[node.index] = aggregate_all({&aggregate, 1}, rows)[0];
    });
  }

  struct Result {
    int64_t time;
    bool flushed;
    bool is_expired;
  };

  void give(const Attempts& state, const Attempt& attempt, Result result) {
    if (result.is_expired && !op_.gives_expired) return;
    Row row = row_of_keys(state, result.time);
    row.flushed = result.flushed;
    fatally([&] {
      std::vector<Value> aggregates(op_.aggregates.size());
      for (const plan::Definition& each : op_.results)
        work_out_aggregates(*each.value, attempt, aggregates);
      define(op_.results, row, {.aggregates = aggregates, .is_expired = result.is_expired});
    });
    emit(row);
  }

  void end_overlapped(Attempts& state, const Attempt& match) const {
    while (!op_.overlaps && !state.open.empty() && state.open.front().first <= match.last) {
      note(state, state.open.front(), [&] { return ended_by(match); });
      state.open.pop_front();
    }
  }

  bool has_only_no_left(const Attempt& attempt) const {
    return op_.steps.back().is_negated && attempt.count >= op_.steps[attempt.step].least &&
           std::ranges::all_of(std::span(op_.steps).subspan(attempt.step + 1),
                               [](const PatternStep& step) { return step.least == 0; });
  }

  void on_timer(Entry& entry, bool /*is_clock*/, int64_t now) override {
    auto& state = downcast<Attempts>(entry);
    const Attempt attempt = std::move(state.open.front());
    state.open.pop_front();
    if (has_ended() && now > greatest_time())
      return expire(state, attempt, now, "the input has ended");
    if (!has_only_no_left(attempt)) return expire(state, attempt, now, "`within` has passed");
    note(state, attempt, [&] {
      return fmt::format("matches: no `{}` came by {}", op_.steps.back().name, time_text(now));
    });
    give(state, attempt, {now, false, false});
    end_overlapped(state, attempt);
  }

  void on_forget(Entry& entry, int64_t now) override {
    const auto& state = downcast<Attempts>(entry);
    for (const Attempt& attempt : state.open)
      expire(state, attempt, now, op_.expire ? "its key is forgotten" : "the input has ended");
  }

  void expire(const Attempts& state, const Attempt& attempt, int64_t now, std::string_view why) {
    note(state, attempt, [&] {
      return fmt::format("expires at {}: {} while it waits for {}", time_text(now), why,
                         awaited(attempt));
    });
    give(state, attempt, {now, has_ended(), true});
  }

  std::string awaited(const Attempt& attempt) const {
    const PatternStep& own = op_.steps[attempt.step];
    std::string names = attempt.count < own.most ? fmt::format("`{}`", own.name) : "";
    for (const PatternStep& step : std::span(op_.steps).subspan(attempt.step + 1)) {
      if (attempt.count < own.least) break;
      if (!step.is_negated) names += fmt::format("{}`{}`", names.empty() ? "" : " or ", step.name);
      if (step.least > 0) break;
    }
    return names.empty() ? "its deadline" : names;
  }

  static std::string ended_by(const Attempt& match) {
    return fmt::format("ends: it overlaps the match of attempt {}", match.name);
  }

  template <typename Event>
  void note(const Attempts& state, const Attempt& attempt, const Event& event) const {
    trace(state.key, [&] { return fmt::format("attempt {} {}", attempt.name, event()); });
  }

  void widen_entry(const Entry& narrow, const Widening& widen, Entry& wide) override {
    const auto& old = downcast<const Attempts>(narrow);
    auto& state = downcast<Attempts>(wide);
    state.rows = old.rows;
    state.open = old.open;
    for (Attempt& attempt : state.open) {
      started_ = std::max(started_, attempt.name);
      for (Taken& taken : attempt.rows)
        taken.row = std::make_shared<const Contribution>(
            widen.contribution(*taken.row, op_.aggregates, edge()));
    }
    std::vector<plan::ExprPtr> previous;
    for (const plan::Previous& each : op_.previous) previous.push_back(each.value);
    for (const std::vector<Value>& values : old.previous)
      state.previous.push_back(widen.values(values, previous));
  }

  const plan::Match& op_;
  int64_t started_ = 0;
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Match& op) {
  return std::make_unique<Match>(world, stage, op);
}

}  // namespace flowjit::interpret
