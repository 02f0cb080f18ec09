#include "runtime/exchange/threaded_engine.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/exchange/governor.h"
#include "runtime/exchange/ranges.h"
#include "runtime/exchange/sharded_machine.h"

namespace flowjit::exchange {
namespace {

using Clock = std::chrono::steady_clock;
using operators::Machine;
using Waking = Workers::Waking;

// Fewer rows at a time are not worth timing, nor waking a thread for.
constexpr size_t kFewRows = 1024;
// For a morsel's rows. If there are more, those of several batches take turns.
constexpr size_t kFewCalls = 8;

double nanos_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// Rows that need no import.
class BatchMorsels final : public Morsels {
 public:
  BatchMorsels(const Batch& batch, size_t first) : batch_(batch), first_(first) {}
  Morsel import(size_t /*thread*/, size_t begin, size_t rows) override {
    return {batch_, first_ + begin, first_ + begin + rows};
  }

 private:
  const Batch& batch_;
  size_t first_;
};

class ThreadedEngine final : public Engine {
 public:
  ThreadedEngine(const Code& code, const Variants& variants, const Threading& threading,
                 Effects& effects)
      : code_(code),
        variants_(variants),
        threading_(threading),
        effects_(effects),
        home_(std::make_unique<Machine>(code.spec, code.loops, effects)),
        governor_(*threading.workers, threading.expected_rows) {
    if (code.spec.ranges) ranges_.emplace(code, threading_, effects);
  }
  ~ThreadedEngine() override { variants_.forgone_nanos += governor_.saved_so_far(); }

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override {
    if (!sharded_ && !is_deferring_ && !is_forced()) return home_->push(input, batch, begin, end);
    if (ranges_ && is_worth_sharing(input, end - begin)) {
      BatchMorsels morsels(batch, begin);
      return ranges_->push(home_, input, morsels, end - begin);
    }
    while (sharded_ && begin < end) begin = add_rows({input, &batch, begin, end}, nullptr);
    if (begin < end) alone(input, end - begin, [&] { home_->push(input, batch, begin, end); });
    if (!is_deferring_) run_round();
  }

  bool push_morsels(size_t input, Morsels& morsels, size_t rows) override {
    if (!is_worth_sharing(input, rows) || (!ranges_ && !may_shard())) return false;
    if (ranges_) {
      ranges_->push(home_, input, morsels, rows);
      return true;
    }
    for (size_t begin = 0; begin < rows;) {
      if (sharded_) {
        begin = add_rows({input, nullptr, begin, rows}, &morsels);
        continue;
      }
      const size_t end = std::min(
          rows, begin + (is_forced() ? threading_.forced_morsel_rows : Morsels::kMostRows));
      alone(input, end - begin,
            [&] { push_in_turn(*home_, effects_, input, morsels, 0, begin, end); });
      morsels.release();
      effects_.check_growth(0, 0);
      begin = end;
    }
    settle();
    return true;
  }

  bool push_merged(TwoInputs& rows) override {
    const std::optional<std::array<size_t, 2>>& inputs = code_.spec.merged_inputs;
    if (!inputs) return false;
    for (const size_t input : *inputs) note_arrival(input);
    if (sharded_) {
      sharded_->round().add(rows, *inputs);
      run_round_if_full();
      return true;
    }
    const size_t before = rows.sides[0].next + rows.sides[1].next;
    start_timing(kFewRows);
    const bool has_taken = home_->push_merged(rows);
    timed_calls_ += kFewCalls;
    note_alone(rows.sides[0].next + rows.sides[1].next - before);
    return has_taken;
  }

  void defer() override { is_deferring_ = true; }
  void settle() override {
    is_deferring_ = false;
    run_round();
    if (timed_since_ && timed_rows_ >= kFewRows) end_timing();
    timed_since_.reset();
    timed_rows_ = 0;
  }
  size_t rows_wanted() const override {
    if (ranges_) return threading_.workers->threads() > 1 ? 16 * Morsels::kMostRows : 0;
    return sharded_ ? sharded_->round().most_rows() : 0;
  }

  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    home_->peek_times(input, batch, times);
  }
  void finish(size_t input) override {
    act({[input](Machine& machine) { machine.finish(input); }}, kAfterAll);
  }
  bool is_satisfied(size_t input) const override { return home_->is_satisfied(input); }

  void advance_clock(int64_t now) override {
    run_round();
    if (!sharded_) return home_->advance_clock(now);
    const int64_t before = home_->context().clock;
    for_each_machine([now](Machine& machine) { machine.context().clock = now; });
    for (size_t input = 0; input < code_.spec.inputs.size(); ++input) {
      act({[=](Machine& machine) { machine.source(input).move_watermark(now - 1); }}, now - before);
    }
    if (next_clock_timer() <= now)
      act({&Machine::run_clock_timers, /*moves_watermarks=*/false}, kAfterAll);
  }
  int64_t next_clock_timer() const override { return least(&Engine::next_clock_timer); }

  void take_over_watermark(StageId stage) override {
    run_round();
    for_each_machine([stage](Machine& machine) { machine.take_over_watermark(stage); });
  }
  void advance_watermark(StageId stage, int64_t watermark) override {
    if (!sharded_) return home_->advance_watermark(stage, watermark);
    if (add_move(stage, watermark)) return;
    act({[=](Machine& machine) { machine.advance_watermark(stage, watermark); }},
        saturated(Int128{watermark} - progress(stage).watermark));
  }
  void look_ahead(StageId join, int64_t watermark) override {
    if (!sharded_) return home_->look_ahead(join, watermark);
    add_move(join, watermark);
  }
  TimeProgress progress(StageId stage) const override {
    return (sharded_ ? sharded_->holder_of(stage) : *home_).progress(stage);
  }
  int64_t watermark_slack() const override { return least(&Engine::watermark_slack); }
  int64_t output_watermark(size_t output) const override {
    return (sharded_ ? sharded_->holder_of_output(output) : *home_).output_watermark(output);
  }

  std::vector<StageUsage> usage() const override {
    return sharded_ ? sharded_->usage() : home_->usage();
  }
  GuessedTimes guessed_times() const override { return home_->guessed_times(); }
  void save(snapshot::Writer& writer) const override {
    sharded_ ? sharded_->save(writer) : home_->save(writer);
  }
  void restore(const snapshot::Resumption& from) override { home_->restore(from); }

 private:
  bool is_forced() const { return threading_.forced_morsel_rows != 0; }
  bool is_worth_sharing(size_t input, size_t rows) const {
    return !code_.spec.inputs[input].is_table && (rows >= kFewRows || is_forced()) &&
           threading_.workers->threads() > 1;
  }
  bool may_shard() {
    if (!may_shard_) may_shard_ = threading_.workers->threads() > 1 && variants_.time_to_shard();
    return *may_shard_;
  }
  int64_t least(int64_t (Engine::*figure)() const) const {
    return sharded_ ? sharded_->least(figure) : std::invoke(figure, *home_);
  }
  void for_each_machine(const std::function<void(Machine&)>& change) {
    change(*home_);
    if (sharded_) sharded_->for_each_machine(change);
  }

  // On the caller's thread.
  template <typename Work>
  void alone(size_t input, size_t rows, Work work) {
    if (code_.spec.inputs[input].is_table || ranges_) return work();
    start_timing(rows);
    work();
    note_alone(rows);
  }
  void start_timing(size_t rows) {
    if (timed_since_ || timed_rows_ + rows < kFewRows) return;
    timed_since_ = Clock::now();
    timed_rows_ = timed_calls_ = 0;
  }
  void note_alone(size_t rows) {
    timed_rows_ += rows;
    ++timed_calls_;
    if (is_forced()) {
      if (rows != 0 && !ranges_ && may_shard()) scatter();
    } else if (timed_since_ && timed_rows_ >= Morsels::kMostRows) {
      end_timing();
    }
  }
  void end_timing() {
    const double time = nanos_since(std::exchange(timed_since_, std::nullopt).value());
    governor_.note_alone(std::exchange(timed_rows_, 0), time,
                         std::exchange(timed_calls_, 0) > kFewCalls);
    const double saving = governor_.saving_ahead();
    if (saving == 0 || !may_shard()) return;
    const auto compiling = static_cast<double>(variants_.time_to_shard().value().count());
    const double moving = time_to_move_state();
    // The code serves later instances too, but the state is only this one's.
    if (saving > 2 * moving && saving + variants_.forgone_nanos > 1.5 * compiling + moving)
      scatter();
  }

  double time_to_move_state() const {
    constexpr double kFixed = 300e3;
    constexpr double kForAKey = 300;
    double time = kFixed;
    for (const StageUsage& stage : movable_state())
      time += kForAKey * static_cast<double>(stage.keys) + static_cast<double>(stage.bytes);
    return time;
  }
  std::vector<StageUsage> movable_state() const {
    std::vector<StageUsage> stages = usage();
    std::erase_if(stages, [&](const StageUsage& stage) {
      return home_->stage_with(stage.stage).spec().is_lookup;
    });
    return stages;
  }
  // For a moment there are two copies.
  bool has_room_to_move_state() const {
    size_t bytes = 0;
    for (const StageUsage& stage : movable_state()) bytes += stage.bytes;
    try {
      effects_.check_growth(0, bytes);
      return true;
    } catch (...) {
      return false;
    }
  }

  void scatter() {
    if (!home_->are_times_settled() || !has_room_to_move_state() ||
        threading_.workers->start() == 1)
      return;
    governor_.note_scattering(time_to_move_state());
    sharded_ = std::make_unique<ShardedMachine>(*home_, variants_.sharded(), threading_, effects_);
    rounds_ = 0;
  }

  void gather_if_slower() {
    constexpr size_t kForcedRounds = 9;
    constexpr double kNoise = 3e6;
    if (is_forced() ? rounds_ < kForcedRounds : governor_.loss() < kNoise) return;
    const double cost = time_to_move_state();
    if ((!is_forced() && governor_.loss() < cost) || !has_room_to_move_state()) return;
    std::exchange(sharded_, nullptr)->gather_state();
    governor_.note_gathering(cost);
  }

  // The source's watermark is behind the clock only before its first row.
  void note_arrival(size_t input) {
    if (!sharded_) return;
    const operators::TimeCursor& source = home_->source(input).own();
    const int64_t clock = home_->context().clock;
    if (source.watermark < clock - 1)
      act({[input](Machine& machine) { machine.note_arrival(input); }}, 0);
    if (source.greatest != clock)
      for_each_machine([input](Machine& machine) { machine.note_arrival(input); });
  }

  // Gives where it has stopped.
  size_t add_rows(const Round::Rows& rows, Morsels* source) {
    note_arrival(rows.input);
    if (!sharded_) return rows.begin;
    const size_t end = sharded_->round().add(rows, source);
    run_round_if_full();
    return end;
  }

  bool add_move(StageId stage, int64_t watermark) {
    if (!sharded_->round().add_move(stage, watermark)) return false;
    is_deferring_ ? run_round_if_full() : run_round();
    return true;
  }

  // Helpers are woken if a watermark moves by `distance` and that may make something due.
  void act(Round::Action action, int64_t distance) {
    run_round();
    if (!sharded_) return action.act(*home_);
    const bool is_heavy = distance == kAfterAll || distance >= watermark_slack();
    sharded_->round().add(std::move(action));
    run_round(is_heavy ? Waking::AtOnce : Waking::OnlyIfStalled);
  }

  void run_round_if_full() {
    if (sharded_->round().is_full()) run_round();
  }
  void run_round() {
    if (!sharded_ || sharded_->round().is_empty()) return;
    run_round(sharded_->round().rows() >= kFewRows || is_forced() ? Waking::AtOnce
                                                                  : Waking::OnlyIfStalled);
  }
  void run_round(Waking waking) {
    const size_t rows = sharded_->round().rows();
    const bool is_last = rows == 0 && waking == Waking::AtOnce;
    const Clock::time_point began = Clock::now();
    const auto work = static_cast<double>(sharded_->run_round(waking).count());
    // The first has moved the state too.
    if (rounds_++ != 0) governor_.note_shared(rows, nanos_since(began), work);
    if (!is_last) gather_if_slower();
  }

  Code code_;
  const Variants& variants_;
  Threading threading_;
  Effects& effects_;
  std::unique_ptr<Machine> home_;
  std::optional<Ranges> ranges_;
  std::unique_ptr<ShardedMachine> sharded_;  // While it is worth having.
  size_t rounds_ = 0;

  Governor governor_;
  std::optional<bool> may_shard_;
  bool is_deferring_ = false;
  std::optional<Clock::time_point> timed_since_;
  size_t timed_rows_ = 0;
  size_t timed_calls_ = 0;
};

}  // namespace

std::unique_ptr<Engine> start_threaded(const Code& code, const Variants& variants,
                                       const Threading& threading, Effects& effects) {
  return std::make_unique<ThreadedEngine>(code, variants, threading, effects);
}

}  // namespace flowjit::exchange
