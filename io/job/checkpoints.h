#pragma once

#include <chrono>
#include <memory>

#include "io/job/checkpoint_store.h"
#include "io/job/host.h"
#include "io/job/inputs.h"
#include "io/job/outputs.h"

namespace flowjit::job {

// Decides where a job goes on from, and records how far it has come.
class Checkpoints {
 public:
  // Finds the checkpoint to resume in `store`, which is locked. Throws if there is no safe one, or
  // if the options differ from those that it was taken with.
  Checkpoints(CheckpointStore& store, const Settings& settings, Inputs& inputs, Outputs& outputs,
              Host& host);

  // Empty for a new job. It lacks the snapshot after restore().
  const Records& resumed() const { return resumed_; }
  uint64_t number() const { return number_; }
  bool is_finished() const;
  const std::shared_ptr<io::Transactions>& transactions() const { return transactions_; }

  void restore(Instance& instance);
  // Ends any other run that writes this job's topics, so it comes once nothing can refuse this one.
  void take_over();
  // What was asked for, unless a transaction cannot last that long.
  std::chrono::microseconds interval() const;
  void keep_alive();
  void take(Instance& instance, bool finished);

 private:
  void settle(Records pending);
  uint64_t last_committed(bool has_pending);
  void go_back();
  void compare_options() const;
  [[noreturn]] void refuse(std::string_view difference) const;

  CheckpointStore& store_;
  const Settings& settings_;
  Inputs& inputs_;
  Outputs& outputs_;
  Host& host_;
  Records options_;
  std::shared_ptr<io::Transactions> transactions_;
  uint64_t number_ = 0;  // Of the checkpoint that holds; 0 if there is none.
  Records resumed_;
};

}  // namespace flowjit::job
