#include "runtime/exchange/ranges.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "base/workers.h"
#include "runtime/exchange/recorder.h"
#include "runtime/operators/frame_rows.h"
#include "runtime/operators/sink.h"

namespace flowjit::exchange {
namespace {

using Clock = std::chrono::steady_clock;
using operators::FrameRows;
using operators::Machine;
using operators::TimeSource;

constexpr size_t kMostRangeRows = size_t{1} << 17;
// Less work does not pay for starting or waking a thread.
constexpr double kLeastRangeNanos = 150'000;
// A range has at least so many times as many rows as it takes from before it.
constexpr size_t kLeastRangeReaches = 4;
// Of a range that waits for its turn. A lookup can make any number.
constexpr size_t kMostHeldResults = 16 * kMostRangeRows;

std::vector<int64_t> phase_of(const Machine& machine) {
  std::vector<int64_t> phase;
  for (size_t index = 0; index < machine.spec().stages.size(); ++index)
    machine.stage(index).add_phase(phase);
  return phase;
}

bool holds_rows_back(const Machine& machine) { return machine.watermark_slack() != kAfterAll; }

}  // namespace

struct Ranges::Push {
  std::unique_ptr<Machine>& home;
  size_t input;
  Morsels& morsels;
};

// A range after the first, with its machine and what that has given.
class alignas(operators::kCacheLine) Ranges::Range final : Recorder {
 public:
  struct Event {
    Effect effect;
    std::vector<size_t> rows;  // That each output had been given before it.
  };

  // `skipped` rows lie between those that `home` has taken and `start`.
  Range(const Code& code, const Machine& home, Effects& host, size_t skipped, size_t start,
        size_t begin, size_t end)
      : begin(begin),
        end(end),
        start_(start),
        batches_(code.spec.sinks.size()),
        delivered_(batches_.size()) {
    for (size_t output = 0; output < batches_.size(); ++output) {
      builders_
          .emplace_back(host.output(output).types(),
                        [this, output](OwnedBatch batch) {
                          delivered_[output] += batch.rows;
                          if (delivered_[output] > kMostHeldResults)
                            throw std::length_error("too many results");
                          batches_[output].push_back(std::move(batch));
                        })
          .set_most_rows(std::max(BatchBuilder::kBatchRows,
                                  std::min(host.output(output).most_rows(), end - begin)));
    }
    machine = std::make_unique<Machine>(code.spec, code.loops, static_cast<Effects&>(*this));
    machine->context().clock = home.context().clock;
    machine->borrow_tables(home);
    for (size_t index = 0; index < code.spec.stages.size(); ++index) {
      machine->stage(index).skip_from(home.stage(index), static_cast<int64_t>(skipped));
    }
  }

  // With `rooms`, it writes each output's rows there, from these places on.
  void take(const Push& push, size_t thread,
            std::span<const std::span<const BatchBuilder::Slot>> rooms,
            std::span<const size_t> places) {
    try {
      push_in_turn(*machine, *this, push.input, push.morsels, thread, start_, begin);
      is_sound = !has_odd_rows();
      first_phase = phase_of(*machine);
      forget_results();
      for (size_t output = 0; output < rooms.size(); ++output) {
        machine->stage<operators::Sink>(machine->spec().sinks[output])
            .write_into(rooms[output], places[output], places[output] + end - begin);
      }
      is_in_place_ = !rooms.empty();
      push_in_turn(*machine, *this, push.input, push.morsels, thread, begin, end);
      std::ranges::for_each(builders_, &BatchBuilder::flush);
    } catch (...) {
      // The home machine will come to the same failure, and in its turn.
      is_sound = false;
    }
  }

  bool has_odd_rows() const {
    return std::ranges::any_of(
        events, [](const Event& event) { return !std::holds_alternative<Leap>(event.effect); });
  }

  // Each output's first so many.
  void give_rows(Effects& host, std::vector<size_t> rows) {
    for (size_t output = 0; output < batches_.size(); ++output) {
      for (OwnedBatch& batch : batches_[output]) {
        rows[output] -= batch.rows = std::min(batch.rows, rows[output]);
        if (batch.rows != 0) host.output(output).append(std::move(batch));
      }
    }
  }
  void give_rows(Effects& host) { give_rows(host, delivered_); }

  const size_t begin;
  const size_t end;
  bool is_sound = false;
  std::vector<int64_t> first_phase;
  std::vector<Event> events;

 private:
  BatchBuilder& output(size_t index) override {
    if (is_in_place_) throw std::length_error("more results than rows");
    return builders_[index];
  }

  void record(Effect effect) override {
    Event& event = events.emplace_back(Event{std::move(effect), delivered_});
    for (size_t output = 0; output < builders_.size(); ++output)
      event.rows[output] += builders_[output].pending_rows();
  }

  void forget_results() {
    std::ranges::for_each(builders_, &BatchBuilder::flush);
    for (std::vector<OwnedBatch>& batches : batches_) batches.clear();
    std::ranges::fill(delivered_, 0);
    events.clear();
  }

  size_t start_;
  bool is_in_place_ = false;
  std::vector<std::vector<OwnedBatch>> batches_;
  std::vector<size_t> delivered_;
  std::deque<BatchBuilder> builders_;

 public:
  std::unique_ptr<Machine> machine;  // After the builders, which it writes to while it lives.
};

Ranges::Ranges(const Code& code, const Threading& threading, Effects& effects)
    : code_(code),
      spec_(code.spec.ranges.value()),
      threading_(threading),
      effects_(effects),
      writes_in_place_(spec_.is_one_to_one) {}

size_t Ranges::reach(const Machine& home) const {
  constexpr int64_t kSomeRows = 2 * operators::Stacks::kShortRows;
  Int128 rows = spec_.reach + Int128{spec_.has_state ? 1 : 0};
  if (spec_.span) rows += 2 * home.stage<FrameRows>(*spec_.span).rows_held() + kSomeRows;
  if (spec_.stacked) rows += 3 * Int128{spec_.period} + kSomeRows;
  return static_cast<size_t>(std::min<Int128>(rows, Int128{1} << 40));
}

// How many ranges the rows are worth.
size_t Ranges::count_for(const Push& push, size_t rows) const {
  if (rows_to_wait_ != 0 || !push.home->are_times_settled() || holds_rows_back(*push.home))
    return 1;
  const size_t forced = threading_.forced_morsel_rows;
  const size_t worth =
      forced != 0 ? rows / forced
                  : static_cast<size_t>(static_cast<double>(rows) * row_nanos_ / kLeastRangeNanos);
  const size_t fitting =
      rows / std::max<size_t>((forced != 0 ? 1 : kLeastRangeReaches) * reach(*push.home), 1);
  return std::min(worth, fitting) < 2 ? 1 : std::min({worth, fitting, threading_.workers->start()});
}

void Ranges::push(std::unique_ptr<Machine>& home, size_t input, Morsels& morsels, size_t rows) {
  Push push{home, input, morsels};
  const size_t most = kMostRangeRows * threading_.workers->threads();
  for (size_t begin = 0; begin < rows; morsels.release()) {
    // In even parts, so that the last is not too short to share.
    const size_t end = begin + (rows - begin) / ((rows - begin + most - 1) / most);
    if (const size_t count = count_for(push, end - begin); count > 1) {
      begin = try_ranges(push, begin, end, count);
      continue;
    }
    const size_t taken =
        std::min(end - begin, threading_.forced_morsel_rows != 0 ? threading_.forced_morsel_rows
                                                                 : Morsels::kMostRows);
    take_at_home(push, begin, begin + taken);
    rows_to_wait_ -= std::min(rows_to_wait_, taken);
    begin += taken;
  }
}

// It times the rows, to tell how many ranges later ones are worth.
void Ranges::take_at_home(const Push& push, size_t begin, size_t end) {
  const Clock::time_point began = Clock::now();
  push_in_turn(*push.home, effects_, push.input, push.morsels, 0, begin, end);
  row_nanos_ = std::chrono::duration<double, std::nano>(Clock::now() - began).count() /
               static_cast<double>(end - begin);
}

// Gives the first row that it has not taken.
size_t Ranges::try_ranges(Push& push, size_t begin, size_t end, size_t count) {
  Machine& home = *push.home;
  const size_t reach = this->reach(home);
  const auto start_of = [&](size_t index) { return begin + (end - begin) * index / count; };
  std::deque<Range> ranges;
  for (size_t index = 1; index < count; ++index) {
    size_t start = start_of(index) - reach;
    // A fresh frame's stacks turn over in step with those of one that started whole periods before.
    if (spec_.stacked) {
      start +=
          spec_.period - 1 -
          (home.stage<FrameRows>(*spec_.stacked).rows_taken() + start - begin + spec_.period - 1) %
              spec_.period;
    }
    ranges.emplace_back(code_, home, effects_, start - begin, start, start_of(index),
                        start_of(index + 1));
  }
  const bool is_in_place = writes_in_place_;
  std::vector<std::span<const BatchBuilder::Slot>> rooms;
  std::vector<size_t> firsts;
  for (size_t output = 0; is_in_place && output < code_.spec.sinks.size(); ++output) {
    rooms.push_back(effects_.output(output).reserve(end - begin));
    firsts.push_back(effects_.output(output).pending_rows());
  }

  push.morsels.expect_threads(threading_.workers->threads());
  threading_.workers->run(count, [&](size_t index, size_t thread) {
    if (index == 0) return take_at_home(push, begin, start_of(1));
    std::vector<size_t> places = firsts;
    for (size_t& place : places) place += start_of(index) - begin;
    ranges[index - 1].take(push, thread, rooms, places);
  });

  std::vector<size_t> written;
  for (size_t output = 0; output < rooms.size(); ++output) {
    written.push_back(effects_.output(output).pending_rows());
    if (written.back() != firsts[output] + start_of(1) - begin) ranges.clear();
  }
  const size_t next = accept(push, ranges, start_of(1), is_in_place);
  for (size_t output = 0; output < rooms.size(); ++output)
    effects_.output(output).commit(written[output] + next - start_of(1));
  if (next == end) {
    last_wait_ /= 2;
  } else if (is_in_place && !spec_.has_state) {
    writes_in_place_ = false;
  } else {
    rows_to_wait_ = last_wait_ = std::max(2 * last_wait_, start_of(1) - begin);
  }
  return next;
}

// Gives the end of the last range that counts.
size_t Ranges::accept(Push& push, std::deque<Range>& ranges, size_t end_of_first,
                      bool is_in_place) {
  size_t next = end_of_first;
  for (Range& range : ranges) {
    if (!range.is_sound || (is_in_place && range.has_odd_rows()) ||
        (spec_.has_state && range.first_phase != phase_of(*push.home)))
      break;
    for (const auto& [effect, rows] : range.events) {
      try {
        if (const auto* leap = std::get_if<Leap>(&effect)) {
          replay_leap(*leap, push.home->progress(leap->stage).greatest, code_.spec.zone.precision(),
                      effects_);
        } else {
          replay(effect, effects_);
        }
      } catch (...) {
        range.give_rows(effects_, rows);
        throw;
      }
    }
    range.give_rows(effects_);
    follow(push.home, range);
    next = range.end;
  }
  return next;
}

void Ranges::follow(std::unique_ptr<Machine>& home, Range& range) {
  GuessedReadings& guessed = home->environment().scratch.guessed;
  guessed.take_from(range.machine->environment().scratch.guessed);
  if (spec_.has_state) {
    range.machine->environment().scratch.guessed = std::move(guessed);
    home = std::move(range.machine);
    home->redirect(effects_);
    return;
  }
  for (const operators::OperatorSpec* stage : code_.spec.stages) {
    if (dynamic_cast<const operators::TimeSpec*>(stage) == nullptr) continue;
    auto& time = home->stage<TimeSource>(stage->index);
    const operators::TimeCursor& further = range.machine->stage<TimeSource>(stage->index).own();
    time.own().greatest = std::max(time.own().greatest, further.greatest);
    time.move_watermark(further.watermark);
  }
}

}  // namespace flowjit::exchange
