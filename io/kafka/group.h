#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "io/kafka/address.h"
#include "io/kafka/client.h"

namespace flowjit::io {

// A consumer group's offsets in one topic. Nothing joins the group.
class GroupOffsets {
 public:
  enum class Isolation { SkipOpenTransactions, AwaitTransactions };

  GroupOffsets(const KafkaAddress& address, const KafkaSettings& settings, std::string group,
               Isolation isolation = Isolation::AwaitTransactions);
  // Waits a little for the last commit.
  ~GroupOffsets();

  // Negative where there is none.
  std::vector<int64_t> committed(size_t partitions);
  // The first commit throws if it fails. Later ones do not hold up the run: tend() sees to them.
  void commit(std::vector<int64_t> offsets);
  // Gives why a commit has failed, or nothing.
  std::string tend();

 private:
  void send();
  KafkaStatus await_answer(int timeout);

  std::string topic_;
  std::string group_;
  KafkaClient client_;
  KafkaHandle<rd_kafka_queue_t> answers_;
  std::vector<int64_t> wanted_;
  std::vector<int64_t> sent_;
  bool awaits_answer_ = false;
  std::chrono::steady_clock::time_point next_repeat_;
};

}  // namespace flowjit::io
