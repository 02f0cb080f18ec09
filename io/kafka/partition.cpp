#include "io/kafka/partition.h"

#include <fmt/format.h>

namespace flowjit::io {

ReceivedMessage received(const rd_kafka_message_t& message) {
  const auto bytes_at = [](const void* bytes, size_t size) -> std::optional<std::string_view> {
    if (bytes == nullptr) return std::nullopt;
    return std::string_view(static_cast<const char*>(bytes), size);
  };
  return {.value = bytes_at(message.payload, message.len),
          .key = bytes_at(message.key, message.key_len),
          .millis = kafka().rd_kafka_message_timestamp(&message, nullptr),
          .partition = message.partition,
          .offset = message.offset};
}

bool is_out_of_range(KafkaStatus status) {
  return status == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
         status == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE;
}

PartitionReader::PartitionReader(KafkaClient& client, rd_kafka_topic_t* topic, int32_t partition,
                                 int64_t offset, std::optional<int64_t> end, int bell)
    : client_(client),
      topic_(topic),
      partition_(partition),
      next_(offset),
      end_(end),
      queue_(client.queue()),
      message_(nullptr, kafka().rd_kafka_message_destroy) {
  kafka().rd_kafka_queue_io_event_enable(queue_.get(), bell, "", 1);
  if (kafka().rd_kafka_consume_start_queue(
          topic, partition, offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : offset, queue_.get()) != 0) {
    client.fail("start reading", kafka().rd_kafka_last_error());
  }
}

PartitionReader::~PartitionReader() {
  kafka().rd_kafka_queue_io_event_enable(queue_.get(), -1, nullptr, 0);
  kafka().rd_kafka_consume_stop(topic_, partition_);
}

void PartitionReader::take_event(const rd_kafka_message_t& event) {
  switch (event.err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      // This also passes over the markers of transactions.
      next_ = std::max(next_, std::min(event.offset, end_.value_or(event.offset)));
      caught_up_ = true;
      return;
    // An outage, or a topic that is gone: TopicWatch tells which.
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      return;
    default:
      client_.fail(fmt::format("read {}[{}] at offset {}", kafka().rd_kafka_topic_name(topic_),
                               partition_, next_),
                   event.err, kafka().rd_kafka_message_errstr(&event));
  }
}

// Before 2.2, librdkafka sleeps for a second once a queue is full, unless it has a request to send.
void PartitionReader::wake_fetcher() const {
  std::vector<int64_t> times(partition_ + 1, RD_KAFKA_OFFSET_INVALID);
  times.back() = RD_KAFKA_OFFSET_END;
  const auto request = KafkaClient::offset_list(kafka().rd_kafka_topic_name(topic_), times);
  kafka().rd_kafka_offsets_for_times(client_.get(), request.get(), /*timeout_ms=*/0);
}

const rd_kafka_message_t* PartitionReader::next(int64_t limit) {
  if (std::exchange(is_given_, false)) message_.reset();
  for (; !ended() && !lost_at_; message_.reset()) {
    if (!message_) message_.reset(kafka().rd_kafka_consume_queue(queue_.get(), 0));
    if (!message_) {
      if (next_ < limit && std::exchange(has_given_, false)) wake_fetcher();
      break;
    }
    const bool is_event = message_->err != kKafkaOk;
    // With auto.offset.reset, the client goes back by itself if the topic is shorter than it was.
    if (is_event ? is_out_of_range(message_->err) : message_->offset < next_) {
      lost_at_ = std::chrono::steady_clock::now();
    } else if (is_event) {
      take_event(*message_);
    } else if (end_ && message_->offset >= *end_) {
      next_ = *end_;
    } else {
      caught_up_ = false;
      if (message_->offset >= limit) break;
      next_ = message_->offset + 1;
      is_given_ = has_given_ = true;
      return message_.get();
    }
  }
  return nullptr;
}

}  // namespace flowjit::io
