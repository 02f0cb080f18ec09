#include "tests/properties/run.h"

#include <fmt/format.h>

#include <cstring>

#include "embed/tools.h"
#include "tests/properties/arrow_batch.h"
#include "tests/properties/compare.h"
#include "tests/properties/random.h"

namespace flowjit::properties {
namespace {

Value value_of(const flowjit_value& value, flowjit_type column) {
  const auto kind = column.kind == FLOWJIT_TIME_NS       ? FLOWJIT_TIME
                    : column.kind == FLOWJIT_DURATION_NS ? FLOWJIT_DURATION
                                                         : column.kind;
  const Type type{static_cast<TypeKind>(kind), static_cast<uint8_t>(column.scale)};
  if (value.type.kind == FLOWJIT_NULL) return Value(type);
  if (type == kString) return Value(type, Datum::of_text({value.as.text.data, value.as.text.size}));
  if (type == kFloat) return Value(type, Datum::of_float(value.as.real));
  if (type.kind != TypeKind::Decimal) return Value(type, Datum::of_int(value.as.integer));
  Int128 digits = 0;
  std::memcpy(&digits, value.as.decimal, sizeof digits);
  return Value(type, Datum::of_decimal(digits));
}

Timestamp timestamp(int64_t time) { return Timestamp(Duration(time)); }

class Run {
 public:
  Run(const Program& program, const Scenario& scenario, const Feeding& feeding)
      : program_(program), scenario_(scenario), feeding_(feeding), random_(feeding.seed) {
    outcome_.rows.resize(scenario.outputs.size());
  }

  Outcome play() {
    try {
      for (const std::string& input : scenario_.inputs) {
        if (input != "lookup") instance_.set_partitions(program_.input(input), feeding_.partitions);
      }
      instance_.advance_clock(timestamp(scenario_.first_clock));
      for (std::span<const Event> rest = scenario_.events; !rest.empty();) {
        const size_t done = scenario_.events.size() - rest.size();
        if (done == feeding_.edit_after && !edit()) return std::move(outcome_);
        const size_t before_edit =
            done < feeding_.edit_after ? feeding_.edit_after - done : SIZE_MAX;
        const size_t played = play_next(rest.first(std::min(rest.size(), before_edit)));
        rest = rest.subspan(played);
        if (random_.between(1, std::ssize(scenario_.events)) <=
            feeding_.restarts * static_cast<int64_t>(played)) {
          restart();
        }
      }
      pause();
      instance_.finish();
      note_stats();
    } catch (const Error& error) {
      if (error.status() != FLOWJIT_BAD_DATA) throw;
      outcome_.error = error.what();
    }
    outcome_.last_step = pauses_;
    pause();
    return std::move(outcome_);
  }

 private:
  Instance start(const Program& program) {
    Options options;
    options.set(FLOWJIT_THREADS, feeding_.threads.at(starts_++ % feeding_.threads.size()));
    flowjit::embed::force_threads(options.handle(), feeding_.morsel_rows);
    return Instance(
        program, options.manual_clock().set(FLOWJIT_KEEP_REJECTS, feeding_.keeps_rejects ? 1 : 0));
  }

  // Returns how many events it played.
  size_t play_next(std::span<const Event> events) {
    const Event& event = events[0];
    if (event.kind == Event::Kind::Row) return push(events);
    if (event.kind == Event::Kind::Pause) pause();
    if (event.kind == Event::Kind::Clock) instance_.advance_clock(timestamp(event.time));
    for (size_t input = 0; input < program_.inputs().size(); ++input) {
      if (event.kind == Event::Kind::Watermark && program_.inputs()[input]->has_event_time) {
        instance_.advance_watermark(timestamp(event.time), input);
      }
    }
    return 1;
  }

  size_t partition_of(const Event& row) const {
    constexpr size_t kRun = 20;
    return scenario_.inputs[row.input] == "lookup"
               ? 0
               : (&row - scenario_.events.data()) / kRun % feeding_.partitions;
  }

  size_t push(std::span<const Event> events) {
    const size_t input = events[0].input;
    if (scenario_.inputs.back() == "lookup" && scenario_.inputs[input] != "lookup") {
      instance_.finish(program_.input("lookup"));
    }
    const size_t most =
        feeding_.odd_batches ? random_.between(1, feeding_.largest_batch) : feeding_.largest_batch;
    size_t count = 1;
    while (count < most && count < events.size() && events[count].kind == Event::Kind::Row &&
           events[count].input == input && partition_of(events[count]) == partition_of(events[0])) {
      ++count;
    }
    const ArrowBatch batch(events.first(count), feeding_.odd_batches ? random_.between(0, 9) : 0);
    instance_.push(batch.schema, batch.array,
                   {program_.input(scenario_.inputs[input]), partition_of(events[0])});
    return count;
  }

  // False if the upgrade is refused.
  bool edit() {
    if (feeding_.edited == nullptr) return *feeding_.is_edited = true;
    const std::string snapshot = instance_.snapshot();
    instance_ = start(*feeding_.edited);
    try {
      outcome_.upgrade = instance_.restore(snapshot, Options().upgrade());
      return true;
    } catch (const Error& error) {
      outcome_.upgrade = error.what();
      return false;
    }
  }

  void restart() {
    const std::string snapshot = instance_.snapshot();
    const std::span<const Program> others = feeding_.successors;
    instance_ =
        start(others.empty() ? program_ : others[random_.between(0, std::ssize(others) - 1)]);
    instance_.restore(snapshot);
  }

  void pause() {
    for (size_t output = 0; output < outcome_.rows.size(); ++output) {
      while (const auto rows = instance_.pull(output)) collect(*rows);
    }
    while (const flowjit_reject* reject = instance_.pull_reject()) {
      outcome_.rejects.emplace_back(reject->input, reject->label);
      outcome_.reasons += reject->reason;
    }
    ++pauses_;
  }

  void collect(const Rows& rows) {
    for (size_t row = 0; row < rows.size(); ++row) {
      Cells& cells = outcome_.rows[rows.output()].emplace_back();
      cells.reserve(rows.columns().size() + 1);
      cells.emplace_back(kInt, Datum::of_int(pauses_));
      for (size_t column = 0; column < rows.columns().size(); ++column) {
        cells.push_back(value_of(rows.value(row, column), rows.columns()[column]->type));
      }
    }
  }

  void note_stats() {
    const flowjit_stats& stats = instance_.stats();
    outcome_.late_rows = fmt::format("{} dropped, {} diverted, lag {}us", stats.dropped_late_rows,
                                     stats.diverted_late_rows, stats.lag_needed);
    for (const flowjit_stage_stats* stage : std::span(stats.stages, stats.stage_count)) {
      if (stage->keys == 0 && stage->timers == 0) continue;
      outcome_.leftovers +=
          fmt::format("{}: {} keys, {} timers\n", stage->text, stage->keys, stage->timers);
    }
  }

  const Program& program_;
  const Scenario& scenario_;
  const Feeding& feeding_;
  Random random_;
  size_t starts_ = 0;
  Instance instance_ = start(program_);
  Outcome outcome_;
  int64_t pauses_ = 0;
};

}  // namespace

Program compile(const Scenario& scenario, Engine engine, const bool* is_edited) {
  Options options;
  if (is_edited != nullptr) options.function("edited", [is_edited] { return *is_edited; });
  options.set(FLOWJIT_INTERPRET, engine == Engine::Interpreter ? 1 : 0);
  options.set(FLOWJIT_OPTIMIZE, engine >= Engine::Optimized ? 1 : 0);
  options.set(FLOWJIT_FIXED_QUERY, engine == Engine::Fixed ? 1 : 0);
  for (const Output& output : scenario.outputs) options.output(output.name);
  return Program(scenario.query, options);
}

Outcome run(const Program& program, const Scenario& scenario, const Feeding& feeding) {
  return Run(program, scenario, feeding).play();
}

std::string difference_on_threads(const Program& program, const Scenario& scenario,
                                  const Outcome& alone, uint64_t seed, Feeding feeding) {
  const auto rows = static_cast<int64_t>(scenario.events.size());
  feeding.seed = seed;
  for (const std::vector<int64_t>& threads : {std::vector<int64_t>{2}, {3}, {8}, {3, 2, 8, 1}}) {
    const bool restarts = threads.size() > 1;
    // A restart begins the wait for `idle` afresh, and forgets what a message could say of leaps.
    if (restarts && (scenario.query.find(" idle ") != std::string::npos || !feeding.keeps_rejects))
      continue;
    feeding.threads = threads;
    feeding.morsel_rows = 1 + rows / (threads[0] == 3 ? 40 : 150);
    feeding.odd_batches = threads[0] == 3;
    feeding.largest_batch = feeding.odd_batches ? 1 + rows / 3 : rows;
    feeding.restarts = restarts ? 4 : 0;
    const std::string fault = difference(scenario, alone, run(program, scenario, feeding));
    if (!fault.empty())
      return fmt::format("on {} threads{}: {}", threads[0], restarts ? ", with restarts" : "",
                         fault);
  }
  return "";
}

}  // namespace flowjit::properties
