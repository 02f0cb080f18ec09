#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "hosts/cli/progress_bar.h"
#include "io/job/driver.h"

namespace flowjit::cli {

uint64_t rows_in(const flowjit_stats& stats);

// Tells people how a run is going: progress, late and bad rows, and --stats.
class Monitor final : public job::Observer {
 public:
  using Clock = std::chrono::steady_clock;

  Monitor(const job::Settings& arguments, job::Inputs& inputs, job::Outputs& outputs);

  void add_compile_time(Clock::duration time) { compile_time_ += time; }
  void begin(Instance& instance);
  void sample(Instance& instance) override;
  void tick(Instance& instance) override;
  void is_stopping() override;
  void report(Instance& instance);

 private:
  double seconds() const;
  void name_quiet_partition(Instance& instance, size_t input);
  void show_progress(const flowjit_stats& stats);
  void show_stats(const flowjit_stats& stats) const;

  const job::Settings& arguments_;
  job::Inputs& inputs_;
  job::Outputs& outputs_;
  std::optional<ProgressBar> progress_;
  Clock::duration compile_time_{};
  Clock::time_point began_;
  uint64_t rows_before_ = 0;  // Those of the runs that this one resumes.
  flowjit_stage_stats peak_{};
  bool told_of_late_rows_ = false;
  std::set<size_t> told_of_quiet_;  // job::Inputs.
};

}  // namespace flowjit::cli
