// A window's life: its rows, its triggers and timers, its firings and its close.
#include "compiler/interpret/window_stage.h"

namespace flowjit::interpret {
namespace {

using plan::StatementKind;

// By Cause.
constexpr std::array kHandlers{&plan::Trigger::on_element, &plan::Trigger::on_event_time,
                               &plan::Trigger::on_processing_time, &plan::Trigger::on_merge,
                               &plan::Trigger::on_clear};
constexpr std::array kHandlerNames{"element", "event_time", "processing_time", "merge", "clear"};

const char* verdict_name(Verdict verdict) {
  if (verdict.fire) return verdict.purge ? "fire_and_purge" : "fire";
  return verdict.purge ? "purge" : "continue";
}

std::string count_text(size_t rows) { return fmt::format("{} row{}", rows, rows == 1 ? "" : "s"); }

}  // namespace

void WindowStage::Agenda::schedule(Window& window, int64_t time) {
  if (const auto old = times_.extract(window.number)) order_.erase({old.mapped(), window.number});
  if (time == kAfterAll) return;
  times_.emplace(window.number, time);
  order_.emplace(std::pair(time, window.number), &window);
}

WindowStage::Arrival WindowStage::arrival_of(const Row& row) const {
  Arrival arrival{.row = {{}, row.time, row.flushed, row.origin}, .number = rows_taken_};
  if (op_.each) arrival.row.values = row.values;
  if (op_.gap) {
    const Value gap = evaluate(*op_.gap, row);
    if (gap.is_null() || integer(gap) <= 0 ||
        integer(gap) > world_.plan.zone.precision().max_span()) {
      throw Failure(fmt::format("a session's gap must be above zero and under 10,000 years, and "
                                "this row's is {}",
                                text(gap)),
                    op_.gap->span);
    }
    arrival.gap = integer(gap);
  }
  arrival.contribution = contribution_of(op_.aggregates, row);
  for (const plan::Trigger& trigger : op_.triggers) {
    arrival.trigger_arguments.push_back(evaluate_all(trigger.arguments, row));
  }
  return arrival;
}

void WindowStage::take(const Row& row, Side /*side*/) {
  const auto arrival = std::make_shared<const Arrival>(arrival_of(row));
  ++rows_taken_;
  const Key key = key_of(row, op_.keys);
  const std::vector<Window*> windows = windows_for(key, *arrival);
  if (windows.empty()) handle_late(row, key, op_.late);
  for (Window* window : windows) add(*window, arrival);
}

void WindowStage::add(Window& window, const std::shared_ptr<const Arrival>& arrival) {
  const bool slides = op_.kind == plan::WindowKind::SlidingCount;
  window.rows.push_back(arrival);
  if (slides && std::ssize(window.rows) > op_.rows) window.rows.pop_front();
  ++window.rows_taken;
  window.unreported = true;
  window.latest = std::max(window.latest, arrival->row.time);
  trace_window(window, [&] {
    return fmt::format("row at {}, now {}", time_text(arrival->row.time),
                       count_text(window.rows.size()));
  });

  const Event event{Cause::Element, arrival->row.time, arrival.get()};
  if (slides) obey(window, {.fire = window.rows_taken % op_.slide_rows == 0}, event);
  notify(window, event);
  if (op_.fill && !window.awaits_fill) prepare_fill(window, watermark() + 1);
  reschedule(window);
}

int64_t WindowStage::closing_time(const Window& window) const {
  if (window.bounds) return window.bounds->last() + op_.lateness;
  return op_.expire ? window.latest + *op_.expire - 1 : kAfterAll;
}

void WindowStage::reschedule(Window& window) {
  int64_t event = window.awaits_fill ? window.bounds->last() : closing_time(window);
  int64_t clock = kAfterAll;
  for (const Part& part : window.parts) {
    if (!part.event_timers.empty()) event = std::min(event, *part.event_timers.begin());
    if (!part.clock_timers.empty()) clock = std::min(clock, *part.clock_timers.begin());
  }
  event_agenda_.schedule(window, event);
  clock_agenda_.schedule(window, clock);
}

int64_t WindowStage::advance() {
  while (event_agenda_.next() != kAfterAll && event_agenda_.next() <= watermark()) {
    run_event_time(event_agenda_.first(), event_agenda_.next());
  }
  if (has_ended()) {
    std::vector<Window*> globals;
    for (auto& [key, windows] : windows_) globals.push_back(&windows.front());
    std::ranges::sort(globals, {}, &Window::number);
    for (Window* window : globals) close(*window, greatest_time());
  }
  return held_back(watermark(), op_.lateness);
}

void WindowStage::run_event_time(Window& window, int64_t now) {
  if (window.awaits_fill && now == window.bounds->last()) fill(window, now);
  notify(window, {Cause::EventTime, now});
  if (now == closing_time(window)) return close(window, now);
  reschedule(window);
}

void WindowStage::run_clock_timer() {
  Window& window = clock_agenda_.first();
  notify(window, {Cause::ProcessingTime, clock_agenda_.next()});
  reschedule(window);
}

void WindowStage::fill(Window& window, int64_t now) {
  window.awaits_fill = false;
  if (window.rows_taken == 0 && window.bounds->start <= greatest_time()) {
    fire(window, {Cause::EventTime, now});
  }
  prepare_fill(window, window.bounds->end);
}

void WindowStage::close(Window& window, int64_t now) {
  const Event event{Cause::Close, now};
  notify(window, event);
  trace_window(window, [&] {
    return fmt::format("closes at {}{}", time_text(now),
                       window.unreported ? ", with rows that no firing has reported" : "");
  });
  if (window.unreported) fire(window, event);
  discard(window);
}

// Runs the handler of each part that the event concerns, and does what they say together.
void WindowStage::notify(Window& window, const Event& event) {
  Verdict all;
  for (size_t index = 0; index < window.parts.size(); ++index) {
    Part& part = window.parts[index];
    if (event.cause == Cause::ProcessingTime && part.clock_timers.erase(event.now) == 0) continue;
    if (event.cause == Cause::EventTime && part.event_timers.erase(event.now) == 0 &&
        !(window.bounds && event.now == closing_time(window))) {
      continue;
    }
    const Verdict verdict = run_part(window, index, event);
    all = {all.fire || verdict.fire, all.purge || verdict.purge};
  }
  obey(window, all, event);
}

Verdict WindowStage::run_part(Window& window, size_t part, const Event& event) {
  const plan::Trigger& trigger = op_.triggers[part];
  const auto cause = static_cast<size_t>(event.cause);
  const plan::Handler& handler = trigger.*kHandlers[cause];
  if (handler.body.empty()) return {};
  Scope scope{.bounds = window.bounds,
              .now = event.now,
              .watermark = shown_watermark(),
              .clock = world_.clock,
              .state = window.parts[part].state};
  if (event.cause == Cause::Element) scope.arguments = event.arrival->trigger_arguments[part];
  const auto request = [&](const plan::Statement& statement, int64_t time) {
    change_timer(window, part, event, statement, time);
  };
  const Verdict verdict = fatally([&] { return run_handler(handler, scope, request); },
                                  event.arrival != nullptr ? event.arrival->row.origin : Origin{});
  trace_window(window, [&] {
    std::string line = fmt::format("{} on {} at {} gives {}", trigger.name, kHandlerNames[cause],
                                   time_text(event.now), verdict_name(verdict));
    for (size_t index = 0; index < scope.state.size(); ++index) {
      line += fmt::format(", {} = {}", trigger.state[index].name, text(scope.state[index]));
    }
    return line;
  });
  return verdict;
}

void WindowStage::change_timer(Window& window, size_t part, const Event& event,
                               const plan::Statement& statement, int64_t time) {
  const StatementKind kind = statement.kind;
  const bool is_event =
      kind == StatementKind::SetEventTimer || kind == StatementKind::CancelEventTimer;
  const bool sets =
      kind == StatementKind::SetEventTimer || kind == StatementKind::SetProcessingTimer;
  if (sets && time <= event.now &&
      event.cause == (is_event ? Cause::EventTime : Cause::ProcessingTime)) {
    throw Failure(fmt::format("a timer's handler set a timer at {}, which is not later than now "
                              "({}), so it would run for ever",
                              time_text(time), time_text(event.now)),
                  statement.span);
  }
  if (sets && !window.bounds && has_ended()) return;
  auto& timers = is_event ? window.parts[part].event_timers : window.parts[part].clock_timers;
  if (sets ? !timers.insert(time).second : timers.erase(time) == 0) return;
  trace_window(window, [&] {
    const bool too_late = sets && is_event && window.bounds && time > closing_time(window);
    return fmt::format("{} {} {} timer at {}{}", op_.triggers[part].name, sets ? "sets" : "cancels",
                       is_event ? "an event" : "a processing", time_text(time),
                       too_late ? ", which will not run: the window closes first" : "");
  });
}

void WindowStage::obey(Window& window, Verdict verdict, const Event& event) {
  if (window.rows.empty()) {
    if (verdict.fire && !op_.fill)
      trace_window(window, [] { return "is empty, so it does not fire"; });
    return;
  }
  if (verdict.fire) fire(window, event);
  if (verdict.purge || (verdict.fire && op_.purge_on_fire)) {
    trace_window(window, [&] { return fmt::format("purges {}", count_text(window.rows.size())); });
    window.rows.clear();
    window.unreported = false;
  }
}

int64_t WindowStage::firing_time(const Window& window, const Event& event) const {
  if (window.bounds) return window.bounds->last();
  const bool off_the_timeline = event.cause == Cause::ProcessingTime && has_event_time();
  const int64_t time = has_ended() || off_the_timeline ? greatest_time() : event.now;
  return std::max(time, outgoing_watermark() + 1);
}

void WindowStage::fire(Window& window, const Event& event) {
  const char* cause =
      event.cause == Cause::Close ? "close" : kHandlerNames[static_cast<size_t>(event.cause)];
  trace_window(window, [&] {
    return fmt::format("fires with {} (pane {}, by {})", count_text(window.rows.size()),
                       window.pane, cause);
  });
  std::vector<const Contribution*> contributions;
  bool flushed = has_ended();
  for (const auto& arrival : window.rows) {
    contributions.push_back(&arrival->contribution);
    flushed = flushed || arrival->row.flushed;
  }
  const auto aggregates = fatally([&] { return aggregate_all(op_.aggregates, contributions); });
  const Scope scope{.aggregates = aggregates,
                    .bounds = window.bounds,
                    .pane = window.pane++,
                    .fired_by = cause,
                    .now = event.now};
  window.unreported = false;

  for (size_t index = 0; index < (op_.each ? window.rows.size() : 1); ++index) {
    Row row = op_.each ? window.rows[index]->row : world_.blank_row();
    for (size_t key = 0; key < op_.keys.size(); ++key) row.values[op_.keys[key]] = window.key[key];
    row.time = firing_time(window, event);
    row.flushed = flushed;
    row.origin = {};
    fatally([&] { define(op_.results, row, scope); });
    emit(row);
  }
}

std::string WindowStage::name(const Window& window) const {
  if (!window.bounds) return "global";
  return fmt::format("[{}, {})", time_text(window.bounds->start), time_text(window.bounds->end));
}

std::optional<StageUsage> WindowStage::usage() const {
  size_t count = 0;
  size_t rows = 0;
  size_t timers = 0;
  for (const auto& [key, windows] : windows_) {
    for (const Window& window : windows) {
      ++count;
      rows += window.rows.size();
      for (const Part& part : window.parts) {
        timers += part.event_timers.size() + part.clock_timers.size();
      }
    }
  }
  return usage_of(count, rows, timers);
}

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Window&) {
  return std::make_unique<WindowStage>(world, stage);
}

}  // namespace flowjit::interpret
