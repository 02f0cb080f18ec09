#pragma once

#include <memory>

#include "hosts/cli/checkpoint_store.h"
#include "hosts/cli/inputs.h"
#include "hosts/cli/outputs.h"

namespace flowjit::cli {

// Decides where a job goes on from, and records how far it has come.
class Checkpoints {
 public:
  // Locks the folder and finds the checkpoint to resume. Throws if there is no safe one, or if the
  // options differ from those that it was taken with.
  Checkpoints(const RunArguments& arguments, Inputs& inputs, Outputs& outputs);

  // Empty for a new job. It lacks the snapshot after restore().
  const Records& resumed() const { return resumed_; }
  bool is_finished() const;
  const std::shared_ptr<io::Transactions>& transactions() const { return transactions_; }

  void restore(Instance& instance);
  void take(Instance& instance, bool finished);

 private:
  void settle_pending();
  void load_latest();
  void compare_settings() const;
  [[noreturn]] void refuse(std::string_view difference) const;

  Inputs& inputs_;
  Outputs& outputs_;
  CheckpointStore store_;
  Records settings_;
  std::shared_ptr<io::Transactions> transactions_;
  uint64_t number_ = 0;  // Of the checkpoint that holds; 0 if there is none.
  Records resumed_;
};

}  // namespace flowjit::cli
