#pragma once

#include <chrono>
#include <memory>

#include "io/job/checkpoint_store.h"
#include "io/job/host.h"
#include "io/job/inputs.h"
#include "io/job/outputs.h"
#include "io/job/upgrade.h"

namespace flowjit::job {

// Decides where a job goes on from, and records how far it has come.
class Checkpoints {
 public:
  // Finds the checkpoint to resume in `store`, which is locked. Throws if there is no safe one, or
  // if the options differ from its own in a way that no upgrade allows.
  Checkpoints(CheckpointStore& store, const Settings& settings, const Query& query, Inputs& inputs,
              Outputs& outputs, Host& host);

  // Empty for a new job. The upgrade fits it to this run.
  const Records& resumed() const { return resumed_; }
  uint64_t number() const { return number_; }
  bool is_finished() const;
  const std::shared_ptr<io::Transactions>& transactions() const { return transactions_; }

  // Null for a new job.
  Upgrade* upgrade() { return upgrade_ ? &*upgrade_ : nullptr; }
  // Ends any other run that writes this job's topics, so it comes once nothing can refuse this one.
  void take_over();
  // What was asked for, unless a transaction cannot last that long.
  std::chrono::microseconds interval() const;
  void keep_alive();
  void take(Instance& instance, bool finished);

 private:
  void open_topics();
  void settle(Records pending);
  uint64_t last_committed(bool has_pending);
  void go_back();

  CheckpointStore& store_;
  const Settings& settings_;
  Inputs& inputs_;
  Outputs& outputs_;
  Host& host_;
  Records description_;  // What all of this run's checkpoints have alike.
  std::vector<std::string> topics_;
  bool writes_topics_ = false;
  bool had_topics_ = false;  // Otherwise Kafka knows nothing of the resumed checkpoint.
  std::shared_ptr<io::Transactions> transactions_;
  uint64_t number_ = 0;  // Of the checkpoint that holds; 0 if there is none.
  Records resumed_;
  std::optional<Upgrade> upgrade_;
};

}  // namespace flowjit::job
