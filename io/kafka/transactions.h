#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/kafka/producer.h"
#include "io/kafka/stamps.h"
#include "io/sink.h"

namespace flowjit::io {

// A transaction commits the marker, its checkpoint's number, as the offset of a consumer group that
// has no members. So it needs no topic of its own. Its first message in each topic is stamped too.
class KafkaTransactions final : public Transactions {
 public:
  KafkaTransactions(std::span<const std::string> addresses, const std::string& settings_file,
                    const std::string& job_id);
  ~KafkaTransactions() override;

  std::optional<int64_t> marker() override;
  Findings search(const std::string& position) override;
  void take_over(int64_t checkpoint) override;
  std::chrono::milliseconds timeout() const override;
  std::string position() override;
  void commit(int64_t checkpoint) override;
  void keep_alive() override;

  // These are for the sinks, after take_over().
  KafkaClient& client() { return *client_; }
  const TopicLimits& limits(const std::string& topic) const;
  // The open transaction's.
  const std::string& stamp() const { return stamp_; }
  void has_written() { has_messages_ = true; }

 private:
  std::deque<OutputTopic>& topics();
  void begin(int64_t committed);
  void retry(const std::string& what, std::chrono::milliseconds patience,
             const std::function<rd_kafka_error_t*(int)>& step);

  std::vector<KafkaAddress> addresses_;  // One for each topic.
  KafkaSettings settings_;
  std::string id_;  // Of the transactions and of the group.
  Stamps stamps_;
  std::deque<OutputTopic> topics_;
  std::unique_ptr<KafkaClient> client_;
  int64_t committed_ = 0;
  std::string stamp_;
  std::string position_;
  bool has_messages_ = false;
  std::chrono::steady_clock::time_point next_heartbeat_;
};

}  // namespace flowjit::io
