#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "hosts/cli/inputs.h"
#include "hosts/cli/metrics.h"
#include "hosts/cli/outputs.h"
#include "hosts/cli/progress_bar.h"

namespace flowjit::cli {

uint64_t rows_in(const flowjit_stats& stats);

// Tells people how a run is going: progress, metrics, late and bad rows, and --stats.
class Monitor {
 public:
  using Clock = std::chrono::steady_clock;

  Monitor(const RunArguments& arguments, Inputs& inputs, Outputs& outputs);

  void add_compile_time(Clock::duration time) { compile_time_ += time; }
  void begin(const Program& program, Instance& instance);
  // After each batch.
  void sample(Instance& instance);
  // A few times a second.
  void tick(Instance& instance);
  void checkpoint_took(Clock::duration time);
  void checkpoint_is_current();
  void is_stopping();
  void report(Instance& instance);

 private:
  double seconds() const;
  void name_quiet_partition(Instance& instance, size_t input);
  void show_progress(const flowjit_stats& stats);
  void show_stats(const flowjit_stats& stats) const;

  const RunArguments& arguments_;
  Inputs& inputs_;
  Outputs& outputs_;
  std::optional<Metrics> metrics_;
  std::optional<ProgressBar> progress_;
  Clock::duration compile_time_{};
  Clock::time_point began_;
  uint64_t rows_before_ = 0;  // Those of the runs that this one resumes.
  flowjit_stage_stats peak_{};
  bool told_of_late_rows_ = false;
  std::set<size_t> told_of_quiet_;  // Inputs.
};

}  // namespace flowjit::cli
