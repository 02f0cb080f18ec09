// Process and match, which have one runtime half.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using operators::TimeDomain;
using plan::PatternStep;
using state::Field;
using state::Layout;

Field derived_byte(std::string name) {
  return {.name = std::move(name), .storage = state::Storage::Byte, .saved = false};
}

void begin_entry(Lowering& at, const plan::KeyedLogic& logic, bool passes_rows, Processing& op) {
  const plan::Operation& operation = at.stage->logical->operation;
  ColumnSet columns;
  if (passes_rows) columns.insert(at.stage->port().live.begin(), at.stage->port().live.end());
  for (const plan::ColumnId id : plan::columns_read(operation)) columns.insert(id);
  for (const plan::ColumnId id : plan::columns_defined(operation, at.logical())) columns.erase(id);
  op.logic = &logic;
  op.waiting_row =
      add_queue(at, op.waiting, std::move(columns), 0, {true, at.reads_flushed}, "rows");
  // A row's ordinal may become its key's serial.
  if (!at.is_stamped) op.waiting.ordinal = op.waiting.row.add(derived_field("ordinal"));
  add_keys(op.entry, at.logical(), logic.keys);
}

void end_entry(const Lowering& at, Processing& op) {
  add_serial(op);
  op.lifetime = op.logic->expire;
  if (op.lifetime) op.latest = op.entry.add(latest_field());
  if (op.logic->is_ordered_by_key()) op.horizon = op.entry.add(latest_field("late before"));
  add_key_marks(at, op);
  for (const TimeDomain domain : {TimeDomain::Event, TimeDomain::Processing}) {
    const bool expires = domain == TimeDomain::Event && op.lifetime;
    if (!expires && std::ranges::count(op.timers, domain, &Processing::Timer::domain) == 0)
      continue;
    Field scheduled = derived_field("scheduled");
    scheduled.initial = Value(kInt, Datum::of_int(kAfterAll));
    op.scheduled.at(static_cast<size_t>(domain)) = op.entry.add(std::move(scheduled));
  }
  if (op.lifetime || !op.timers.empty()) op.tickets = op.entry.add(derived_field("tickets"));
  op.is_idle = op.entry.add(derived_byte("is idle"));
  op.workspace.embed(op.entry);
}

bool is_set_by_a_timer(const plan::Process& process, size_t variable) {
  return std::ranges::any_of(process.on_timer, [&](const plan::Handler& handler) {
    return plan::any_statement(handler.body, [&](const plan::Statement& each) {
      return each.kind == plan::StatementKind::SetState && each.index == variable;
    });
  });
}

std::string name_of(const Match::Queue& queue, const PatternStep& step) {
  const std::string counts = queue.most == queue.least ? ""
                             : queue.most == PatternStep::kUnbounded
                                 ? " or more"
                                 : fmt::format(" to {}", queue.most);
  return fmt::format("attempts with {}{} of {}", queue.least, counts, step.name);
}

// Attempts with counts in this range all have the least count or all lack it, and likewise room.
Match::Queue queue_of(const plan::Match& match, size_t step, int64_t least, int64_t most) {
  const std::vector<PatternStep>& steps = match.steps;
  Match::Queue queue{step, least, most};
  queue.has_room = least < steps[step].most;
  if (least < steps[step].least) return queue;
  for (size_t later = step + 1; later < steps.size(); ++later) {
    queue.later_steps.push_back(later);
    if (steps[later].least > 0) return queue;
  }
  queue.matches_at_deadline = true;
  return queue;
}

std::vector<Match::Queue> queues_of(const plan::Match& match) {
  std::vector<Match::Queue> queues;
  for (size_t index = 0; index < match.steps.size(); ++index) {
    const PatternStep& step = match.steps[index];
    if (step.is_negated) continue;
    const int64_t enough = std::max<int64_t>(step.least, 1);
    const bool is_bounded = step.most != PatternStep::kUnbounded;
    if (enough > 1) queues.push_back(queue_of(match, index, 1, enough - 1));
    if (step.most > enough)
      queues.push_back(queue_of(match, index, enough, is_bounded ? step.most - 1 : step.most));
    if (is_bounded && index + 1 < match.steps.size())
      queues.push_back(queue_of(match, index, step.most, step.most));
  }
  return queues;
}

bool has_test(const PatternStep& step) { return step.test != nullptr; }

// With no test ahead of them, two attempts in one state take the same rows from there on. The older
// then matches first and ends the other, unless it expires first.
bool can_drop_followers(const plan::Match& match, const Match::Queue& queue) {
  const bool is_one_state = queue.least == queue.most || queue.most == PatternStep::kUnbounded;
  return is_one_state && !match.overlaps && !match.gives_expired &&
         !match.steps.back().is_negated &&
         std::ranges::none_of(std::span(match.steps).subspan(queue.step + (queue.has_room ? 0 : 1)),
                              has_test);
}

// From the first loop that many attempts can leave together and outlive, or all give a result.
std::optional<size_t> first_logged_step(const Match& op) {
  const plan::Match& match = *op.logical;
  const auto is_outlived = [&](size_t later) {
    return !match.steps[later].is_negated && (match.overlaps || op.queue_for(later, 1) != nullptr);
  };
  for (const Match::Queue& queue : op.queues) {
    if (queue.most == PatternStep::kUnbounded &&
        std::ranges::any_of(queue.later_steps, is_outlived))
      return queue.step;
  }
  return std::nullopt;
}

void add_logs(Match& op, const Layout& row, Layout& attempt, bool optimize) {
  const plan::Match& match = *op.logical;
  const std::optional<size_t> first = first_logged_step(op);
  if (!first) return;
  for (size_t step = *first; step < match.steps.size(); ++step) {
    if (match.steps[step].is_negated) continue;
    const std::string& name = match.steps[step].name;
    op.logs[step] = {op.entry.add(ring_field("log of " + name, row)),
                     attempt.add(word_field("first logged " + name)),
                     attempt.add(word_field("last logged " + name))};
  }
  const bool piles_up = match.within || match.overlaps || match.gives_expired;
  op.defers_totals = optimize && piles_up &&
                     op.aggregation.any(std::not_fn(&Accumulator::is_exact)) &&
                     std::ranges::none_of(std::span(match.steps).subspan(*first), has_test);
}

Layout taken_row(Match& op) {
  Layout row;
  op.backlog_row.number = row.add(word_field("number"));
  op.backlog_row.time = row.add(word_field("time", kTime));
  add_operands(op.aggregation, row);
  return row;
}

Layout attempt_layout(Match& op) {
  Layout attempt;
  op.attempt = {attempt.add(word_field("first row")), attempt.add(word_field("last row")),
                attempt.add(word_field("since", kTime)), attempt.add(word_field("rows of step"))};
  if (std::ranges::count(op.queues, PatternStep::kUnbounded, &Match::Queue::most) != 0) {
    op.attempt.caught_up = attempt.add(word_field("caught up"));
  }
  op.attempt.totals = attempt.embed(op.aggregation.layout());
  return attempt;
}

}  // namespace

Operator lower_stage(Lowering& at, const plan::Process& process) {
  Process op;
  op.logical = &process;
  begin_entry(at, process, process.passes_rows, op);
  for (const plan::StateVariable& variable : process.state) {
    Field field = state_field("", variable);
    field.name = plan::state_name(variable);
    // So that it is not taken for one of the runtime's.
    if (!variable.is_timer()) field.name = "state " + field.name;
    op.variables.add(std::move(field));
  }
  op.variables_at = op.entry.embed(op.variables);
  for (const Field& field : op.variables.fields())
    op.state.push_back(field.moved_by(op.variables_at));
  for (size_t index = 0; index < process.state.size(); ++index) {
    if (!process.state[index].is_timer()) continue;
    const bool is_event = process.state[index].kind == plan::StateKind::EventTimer;
    op.timers.push_back({is_event ? TimeDomain::Event : TimeDomain::Processing, op.state[index]});
    if (is_event && is_set_by_a_timer(process, index)) {
      op.timers.back().is_dropped = op.entry.add(derived_byte("is dropped"));
    }
  }
  end_entry(at, op);
  return op;
}

Operator lower_stage(Lowering& at, const plan::Match& match) {
  Match op;
  op.logical = &match;
  begin_entry(at, match, false, op);
  op.queues = queues_of(match);
  const std::string saved_in =
      op.queues.empty() ? "" : name_of(op.queues[0], match.steps[op.queues[0].step]);
  op.aggregation =
      aggregate(at, match.aggregates,
                {.read_often = std::ranges::any_of(match.steps, has_test), .ring = saved_in});
  Layout attempt = attempt_layout(op);
  Layout row = taken_row(op);
  add_logs(op, row, attempt, at.options.optimize);
  op.backlog_row.suffix = row.embed(op.aggregation.layout(), /*saved=*/false);
  for (Match::Queue& queue : op.queues) {
    const PatternStep& step = match.steps[queue.step];
    queue.attempts = op.entry.add(ring_field(name_of(queue, step), attempt));
    queue.drops_followers = at.options.optimize && can_drop_followers(match, queue);
    if (queue.most != PatternStep::kUnbounded) continue;
    // A row that fails the later steps' guards is the same to all attempts, whatever their tests.
    const bool is_alike =
        !has_test(step) && std::ranges::none_of(queue.later_steps, [&](size_t later) {
          return has_test(match.steps[later]) && !match.steps[later].guard;
        });
    queue.backlog = {op.entry.add(ring_field("backlog of " + step.name, row)),
                     op.entry.add(derived_field("split")),
                     op.entry.embed(op.aggregation.layout(), /*saved=*/false),
                     at.options.optimize && is_alike};
  }
  op.rows_taken = op.entry.add(word_field("rows taken"));
  op.previous = add_previous(match.previous, op.entry);
  if (match.within)
    op.timers.push_back({TimeDomain::Event, op.entry.add(Field::of("deadline", kTime))});
  end_entry(at, op);
  op.matches = op.workspace.add(ring_field("matches", attempt));
  return op;
}

}  // namespace flowjit::lower
