#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hosts/io/chunk.h"
#include "hosts/io/kafka_client.h"

namespace flowjit::io {

// Fetches one partition into a queue of its own. The broker is asked for more only while that is
// short, so a partition that nobody reads takes bounded memory.
class PartitionReader {
 public:
  // Rings `bell` when messages come. A negative `offset` is the earliest.
  PartitionReader(KafkaClient& client, rd_kafka_topic_t* topic, int32_t partition, int64_t offset,
                  std::optional<int64_t> end, int bell);
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  // Some of the messages that have come, or null.
  std::shared_ptr<Chunk> take_messages();

  int64_t next_offset() const { return next_; }
  std::optional<int64_t> end() const { return end_; }
  bool caught_up() const { return caught_up_; }
  bool ended() const { return end_ && (caught_up_ || next_ >= *end_); }
  bool saw_empty_value() const { return saw_empty_value_; }
  // The offset after the partition's last message, as of the latest fetch.
  int64_t high_offset() const;

 private:
  void take_event(const rd_kafka_message_t& event);
  void append(const rd_kafka_message_t& message, Chunk& chunk) const;

  KafkaClient& client_;
  rd_kafka_topic_t* topic_;
  int32_t partition_;
  int64_t next_;
  std::optional<int64_t> end_;
  bool caught_up_ = false;
  bool saw_empty_value_ = false;
  KafkaHandle<rd_kafka_queue_t> queue_;
};

}  // namespace flowjit::io
