#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "io/formats/message.h"
#include "io/kafka/client.h"

namespace flowjit::io {

// It points into `message`.
ReceivedMessage received(const rd_kafka_message_t& message);
bool is_out_of_range(KafkaStatus status);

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

  // The next message, if it has come and its offset is below `limit`. It holds until the next call.
  const rd_kafka_message_t* next(int64_t limit);

  int64_t next_offset() const { return next_; }
  std::optional<int64_t> end() const { return end_; }
  // It has had all that can be read now. An open transaction may keep it short of the end.
  bool caught_up() const { return caught_up_; }
  bool ended() const { return end_ && next_ >= *end_; }
  // A message has come that `limit` keeps back.
  bool is_held() const { return message_ && !is_given_; }
  // When the broker said that it lacks the next offset.
  std::optional<std::chrono::steady_clock::time_point> lost_at() const { return lost_at_; }

 private:
  void take_event(const rd_kafka_message_t& event);
  void wake_fetcher() const;

  KafkaClient& client_;
  rd_kafka_topic_t* topic_;
  int32_t partition_;
  int64_t next_;
  std::optional<int64_t> end_;
  bool caught_up_ = false;
  std::optional<std::chrono::steady_clock::time_point> lost_at_;
  KafkaHandle<rd_kafka_queue_t> queue_;
  KafkaHandle<rd_kafka_message_t> message_;
  bool is_given_ = false;
  bool has_given_ = false;  // Since the queue last ran dry.
};

}  // namespace flowjit::io
