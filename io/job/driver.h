#pragma once

#include <chrono>
#include <vector>

#include "io/job/checkpoints.h"
#include "io/job/inputs.h"
#include "io/job/metrics.h"
#include "io/job/outputs.h"
#include "io/job/widener.h"

namespace flowjit::job {

// Follows a run, to tell people how it is going.
class Observer {
 public:
  virtual ~Observer() = default;

  // After each batch.
  virtual void sample(Instance& instance) = 0;
  // A few times a second.
  virtual void tick(Instance& instance) = 0;
  virtual void is_stopping() = 0;
};

// Moves batches from the sources through an instance, keeps its clock, and takes checkpoints.
class Driver {
 public:
  struct Parts {
    const Program& program;
    Instance& instance;
    Inputs& inputs;
    Outputs& outputs;
    Observer& observer;
    Checkpoints* checkpoints;  // Null without --checkpoint.
    Metrics* metrics;          // Null without --metrics.
    bool takes_rejects;
    bool holds_all_rows;  // With --batch.
    const Query& query;
    Options& options;  // That `program` was compiled with.
  };

  enum class Ending {
    Finished,   // Also by a signal, which ends a live input.
    Abandoned,  // A signal has stopped a run on finite inputs, and nothing more has fired.
    Suspended,
  };

  Driver(const Parts& parts, Host& host);

  // Finishes the outputs, also when it throws.
  Ending run();

 private:
  using Clock = std::chrono::steady_clock;

  // What the driver keeps for each input.
  struct Feed {
    int32_t partitions = 1;
    bool ended = false;
    bool has_new_rows = false;    // Since its held rows' text was last kept.
    std::vector<int32_t> wanted;  // The partitions that the run needs rows of.
  };

  void loop();
  bool feed(size_t input);
  void count_partitions(size_t input);
  void find_wanted(size_t input);
  void deliver(size_t input, const io::Piece& piece);
  void push(size_t input, const io::Piece& piece);
  void finish(size_t input, size_t partition);
  void keep_held_rows(size_t input);
  void advance_clock();
  void pass_on_rejects();
  io::BadRow bad_row(size_t input, int64_t label, std::string reason) const;
  void notice_signal();
  void keep_schedule();
  void report_progress();
  void take_checkpoint(bool finished = false);
  void wait();
  void write_what_was_due(const std::exception& failure);
  bool is_suspending() const { return stopping_ && parts_.checkpoints != nullptr; }
  bool is_abandoned() const;

  Parts parts_;
  Host& host_;
  Widener widener_;
  std::vector<Feed> feeds_;
  std::vector<int64_t> labels_;
  bool reads_clock_;
  bool is_live_;
  bool takes_turns_;
  bool stopping_ = false;
  bool is_cut_short_ = false;  // An input has ended for a suspension, perhaps before its last row.
  bool has_changed_ = true;    // Since the last checkpoint.
  Clock::time_point next_tick_;
  Clock::time_point next_checkpoint_ = Clock::time_point::max();
};

}  // namespace flowjit::job
