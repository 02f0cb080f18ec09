#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "base/downcast.h"
#include "runtime/engine.h"
#include "runtime/machine/feeder.h"
#include "runtime/operators/time_source.h"

namespace flowjit::operators {

// The engine that runs generated code, on one thread. `spec` and `loops` must outlive it.
class Machine final : public Engine {
 public:
  Machine(const MachineSpec& spec, const LoopSource& loops, Effects& effects,
          Replica* replica = nullptr);

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override;
  bool push_merged(TwoInputs& rows) override;
  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    feeders_[input].peek_times(batch, times.data());
  }
  void finish(size_t input) override { source(input).move_watermark(kAfterAll); }
  bool is_satisfied(size_t input) const override;

  void advance_clock(int64_t now) override;
  int64_t next_clock_timer() const override;

  void take_over_watermark(StageId time_stage) override { time(time_stage).own().hosted = 1; }
  void advance_watermark(StageId time_stage, int64_t watermark) override {
    time(time_stage).move_watermark(watermark);
  }
  void set_greatest_time(StageId time_stage, int64_t greatest) override {
    time(time_stage).own().greatest = greatest;
  }
  void look_ahead(StageId join, int64_t watermark) override;
  TimeProgress progress(StageId time_stage) const override;
  int64_t watermark_slack() const override;
  int64_t output_watermark(size_t output) const override {
    return stages_[spec_.sinks[output]]->cursor().watermark;
  }

  std::vector<StageUsage> usage() const override;
  GuessedTimes guessed_times() const override { return environment_.scratch.guessed.count(); }

  void save(snapshot::Writer& writer) const override;
  void restore(const snapshot::Resumption& from) override;

  // The rest is for sharing a plan among threads.
  const MachineSpec& spec() const { return spec_; }
  Environment& environment() { return environment_; }
  Context& context() const { return *environment_.context; }
  template <typename Kind = Operator>
  Kind& stage(size_t index) const {
    return downcast<Kind>(*stages_[index]);
  }
  Operator& stage_with(StageId id) const { return *stages_[indexes_.at(id)]; }
  TimeSource& source(size_t input) const { return stage<TimeSource>(spec_.inputs[input].source); }
  Feeder& feeder(size_t input) { return feeders_[input]; }

  void note_arrival(size_t input) const;
  void run_clock_timers();
  void save_clock(snapshot::Writer& writer) const;
  bool are_times_settled() const;
  // The lender's query is the same, and its tables are read.
  void borrow_tables(const Machine& lender) const;
  // Drops all the state but that of tables and `time` stages.
  void drop_records();
  void redirect(Effects& effects);

 private:
  TimeSource& time(StageId id) const { return downcast<TimeSource>(stage_with(id)); }
  std::vector<int64_t> watermarks_of(std::span<const OperatorSpec::Feed> feeds) const;

  const MachineSpec& spec_;
  std::vector<std::byte> memory_;
  Environment environment_;
  std::vector<std::unique_ptr<Operator>> stages_;
  std::vector<Operator*> holding_;
  std::map<StageId, size_t> indexes_;
  std::vector<Feeder> feeders_;
};

}  // namespace flowjit::operators
