#include "runtime/machine/split_machine.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "runtime/machine/key_share.h"

namespace flowjit::operators {
namespace {

// Each share repeats the work before the aggregates, so more of them gain little.
constexpr size_t kMostShares = 8;
// Fewer rows are done before another thread has woken.
constexpr size_t kRowsWorthWaking = 256;

class SplitMachine final : public Engine {
 public:
  SplitMachine(const MachineSpec& spec, const LoopSource& loops, const Threads& threads,
               Effects& effects)
      : spec_(spec), threads_(threads), effects_(effects) {
    const size_t count = std::min(threads.count, kMostShares);
    for (size_t index = 0; index < count; ++index) {
      KeyShare& share = shares_.emplace_back(index, count, spec.split->output_types);
      machines_.push_back(start_machine(spec, loops, share, &share));
    }
  }

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override {
    call([&](Engine& each) { each.push(input, batch, begin, end); },
         /*at_once=*/end - begin >= kRowsWorthWaking);
  }
  void finish(size_t input) override {
    call([&](Engine& each) { each.finish(input); }, /*at_once=*/true);
  }
  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    call([&](Engine& each) { each.peek_times(input, batch, times); });
  }
  void advance_clock(int64_t now) override {
    call([&](Engine& each) { each.advance_clock(now); });
  }
  void take_over_watermark(StageId stage) override {
    call([&](Engine& each) { each.take_over_watermark(stage); });
  }
  void advance_watermark(StageId stage, int64_t watermark) override {
    call([&](Engine& each) { each.advance_watermark(stage, watermark); });
  }
  void look_ahead(StageId join, int64_t watermark) override {
    call([&](Engine& each) { each.look_ahead(join, watermark); });
  }

  bool is_satisfied(size_t input) const override { return machines_[0]->is_satisfied(input); }
  int64_t next_clock_timer() const override { return least(&Engine::next_clock_timer); }
  int64_t watermark_slack() const override { return least(&Engine::watermark_slack); }
  TimeProgress progress(StageId stage) const override { return machines_[0]->progress(stage); }
  int64_t output_watermark(size_t output) const override {
    return machines_[0]->output_watermark(output);
  }

  GuessedTimes guessed_times() const override { return machines_[0]->guessed_times(); }

  std::vector<StageUsage> usage() const override {
    std::vector<StageUsage> totals = machines_[0]->usage();
    for (const auto& machine : std::span(machines_).subspan(1)) {
      auto total = totals.begin();
      for (const StageUsage& usage : machine->usage()) {
        if (spec_.split->splits_entries && usage.stage == spec_.stages[spec_.split->stage]->id) {
          total->keys += usage.keys;
          total->timers += usage.timers;
        }
        total++->bytes += usage.bytes;
      }
    }
    return totals;
  }

  std::vector<Engine*> shares() override {
    std::vector<Engine*> all;
    for (const auto& machine : machines_) all.push_back(machine.get());
    return all;
  }
  void save(snapshot::Writer& /*writer*/) const override { refuse_snapshots(); }
  void restore(const snapshot::Resumption& /*from*/) override { refuse_snapshots(); }

 private:
  static void refuse_snapshots() {
    throw SnapshotError("an instance whose keys are split among threads has no snapshots");
  }

  void call(const std::function<void(Engine&)>& action, bool at_once = false) {
    const auto task = [&](size_t index) {
      std::exception_ptr failure;
      try {
        action(*machines_[index]);
      } catch (...) {
        failure = std::current_exception();
      }
      shares_[index].end_call(failure);
    };
    if (at_once) {
      threads_.run(machines_.size(), task);
    } else {
      for (size_t index = 0; index < machines_.size(); ++index) task(index);
    }
    play_back();
  }

  void play_back() {
    for (;;) {
      KeyShare& first = *std::ranges::min_element(shares_, {}, &KeyShare::next_turn);
      if (first.next_turn() == KeyShare::kNoTurn) return;
      first.play_step(effects_);
    }
  }

  int64_t least(int64_t (Engine::*figure)() const) const {
    int64_t found = kAfterAll;
    for (const auto& machine : machines_) found = std::min(found, std::invoke(figure, machine));
    return found;
  }

  const MachineSpec& spec_;
  const Threads& threads_;
  Effects& effects_;
  std::deque<KeyShare> shares_;  // Before the machines, which write to them until destroyed.
  std::vector<std::unique_ptr<Engine>> machines_;
};

}  // namespace

std::unique_ptr<Engine> start_split_machine(const MachineSpec& spec, const LoopSource& loops,
                                            const Threads& threads, Effects& effects) {
  return std::make_unique<SplitMachine>(spec, loops, threads, effects);
}

}  // namespace flowjit::operators
