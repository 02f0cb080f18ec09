#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/kafka/address.h"
#include "io/kafka/client.h"

namespace flowjit::io {

using TopicConfig = std::map<std::string, std::string>;

bool is_compacted(const TopicConfig& config);

// Asks the brokers about one topic. It has a connection of its own, where no question waits behind
// a fetch, and it sees past open transactions: a partition's end is its high watermark.
class TopicProbe {
 public:
  enum class Use { Input, Output };  // An output topic is created if the broker allows that.

  TopicProbe(const KafkaAddress& address, const KafkaSettings& settings, Use use);

  const std::string& name() const { return name_; }
  KafkaClient& client() { return client_; }

  // Each of these insists on an answer.
  size_t count_partitions(std::chrono::milliseconds patience = KafkaClient::kPatience);
  std::vector<int64_t> offsets_at(int64_t time, size_t partitions,
                                  std::chrono::milliseconds patience = KafkaClient::kPatience) {
    return client_.offsets_at(name_, time, partitions, patience);
  }
  // Nothing if the user lacks the ACL DescribeConfigs.
  std::optional<TopicConfig> config();
  // As of the last answer.
  std::string cluster_id() const;

  // Each of these asks once.
  KafkaStatus list_partitions(Placement& placement) const;
  KafkaStatus find_offsets(std::vector<int64_t>& times) const {
    return client_.find_offsets(name_, times);
  }
  KafkaStatus ping(const std::set<int32_t>& brokers) const;
  KafkaStatus find_config(std::optional<TopicConfig>& config) const;
  // The first at or after `offset`. Its `err` tells if there is none. Null if no answer came.
  KafkaHandle<rd_kafka_message_t> fetch_one(int32_t partition, int64_t offset) const;

 private:
  void ask_for_config(int32_t broker, rd_kafka_queue_t* answers) const;

  std::string name_;
  Use use_;
  KafkaClient client_;
  KafkaHandle<rd_kafka_topic_t> topic_;
};

}  // namespace flowjit::io
