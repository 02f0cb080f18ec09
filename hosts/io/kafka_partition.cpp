#include "hosts/io/kafka_partition.h"

#include <fmt/core.h>

#include "hosts/io/message.h"

namespace flowjit::io {
namespace {

constexpr size_t kChunkMessages = 2048;
constexpr size_t kMessageBytesPerChunk = size_t{256} << 10;

std::string_view bytes_at(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

}  // namespace

PartitionReader::PartitionReader(KafkaClient& client, rd_kafka_topic_t* topic, int32_t partition,
                                 int64_t offset, std::optional<int64_t> end, int bell)
    : client_(client),
      topic_(topic),
      partition_(partition),
      next_(offset),
      end_(end),
      queue_(kafka().rd_kafka_queue_new(client.get()), kafka().rd_kafka_queue_destroy) {
  kafka().rd_kafka_queue_io_event_enable(queue_.get(), bell, "", 1);
  if (kafka().rd_kafka_consume_start_queue(
          topic, partition, offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : offset, queue_.get()) != 0) {
    client.fail("start reading", kafka().rd_kafka_err2str(kafka().rd_kafka_last_error()));
  }
}

PartitionReader::~PartitionReader() {
  kafka().rd_kafka_queue_io_event_enable(queue_.get(), -1, nullptr, 0);
  kafka().rd_kafka_consume_stop(topic_, partition_);
}

int64_t PartitionReader::high_offset() const {
  int64_t low = 0;
  int64_t high = 0;
  kafka().rd_kafka_get_watermark_offsets(client_.get(), kafka().rd_kafka_topic_name(topic_),
                                         partition_, &low, &high);
  return high;
}

void PartitionReader::take_event(const rd_kafka_message_t& event) {
  const std::string what = fmt::format("read {}[{}] at offset {}",
                                       kafka().rd_kafka_topic_name(topic_), partition_, next_);
  switch (event.err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      // This also passes over the markers of transactions.
      next_ = std::max(next_, std::min(event.offset, end_.value_or(event.offset)));
      caught_up_ = true;
      return;
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
      return;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
      client_.fail(what,
                   "the broker no longer has it; to go on from what it does have, put "
                   "auto.offset.reset=earliest in a --kafka-config file");
    default:
      client_.fail(what, kafka().rd_kafka_message_errstr(&event));
  }
}

void PartitionReader::append(const rd_kafka_message_t& message, Chunk& chunk) const {
  add_message(chunk,
              {.value = bytes_at(message.payload, message.len),
               .key = message.key != nullptr ? std::optional(bytes_at(message.key, message.key_len))
                                             : std::nullopt,
               .millis = kafka().rd_kafka_message_timestamp(&message, nullptr),
               .partition = partition_,
               .offset = message.offset});
}

std::shared_ptr<Chunk> PartitionReader::take_messages() {
  auto chunk = std::make_shared<Chunk>();
  while (!ended() && chunk->messages.size() < kChunkMessages &&
         chunk->size < kMessageBytesPerChunk) {
    const KafkaHandle<rd_kafka_message_t> message(kafka().rd_kafka_consume_queue(queue_.get(), 0),
                                                  kafka().rd_kafka_message_destroy);
    if (!message) break;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      take_event(*message);
    } else if (end_ && message->offset >= *end_) {
      next_ = *end_;
    } else {
      caught_up_ = false;
      next_ = message->offset + 1;
      saw_empty_value_ |= message->len == 0;
      if (message->len > 0) append(*message, *chunk);
    }
  }
  return chunk->messages.empty() ? nullptr : chunk;
}

}  // namespace flowjit::io
