#include "io/kafka/limits.h"

#include <fmt/format.h>

#include <bit>

#include "base/value_text.h"
#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kOtherTime = "or take time= off the address";

// Of bytes with their length before them, as a zigzag varint.
size_t with_length(size_t bytes) { return bytes + (std::bit_width(2 * bytes + 1) + 6) / 7; }

// Of a batch with only this message, as the broker counts it.
int64_t size_alone(const OutgoingMessage& message, size_t header_bytes) {
  constexpr size_t kBatchHeader = 61;
  constexpr size_t kRecordFields = 4;  // Attributes, two deltas and the number of headers.
  size_t record = kRecordFields + with_length(message.key ? message.key->size() : 0) +
                  with_length(message.value.size()) + (header_bytes == 0 ? 0 : header_bytes + 2);
  for (const auto& [name, value] : message.headers) {
    record += with_length(name.size()) + with_length(value ? value->size() : 0);
  }
  if (message.headers.size() >= 63) record += 2;  // Their number takes more than a byte.
  return static_cast<int64_t>(kBatchHeader + with_length(record));
}

std::string time_text(int64_t millis) {
  char text[kMaxValueText];
  return {text, write_time(text, millis * 1000, Zone())};
}

}  // namespace

TopicLimits::TopicLimits(const std::optional<TopicConfig>& config, const KafkaSettings& settings) {
  for (const char* name : {"compression.codec", "compression.type"}) {
    is_compressed_ |= settings.text(name).value_or("none") != "none";
  }
  if (!config) return;
  const auto text = [&](const char* name) {
    return config->contains(name) ? config->at(name) : "";
  };
  const auto bound = [&](const char* name) {
    if (!config->contains(name)) name = "message.timestamp.difference.max.ms";  // Before Kafka 3.6.
    return Bound{name, parse_int(text(name)).value_or(INT64_MAX)};
  };
  batch_bytes_ = parse_int(text("max.message.bytes"));
  is_compacted_ = io::is_compacted(*config);
  sets_own_time_ = text("message.timestamp.type") == "LogAppendTime";
  if (sets_own_time_) return;
  ahead_ = bound("message.timestamp.after.max.ms");
  behind_ = bound("message.timestamp.before.max.ms");
  if (text("cleanup.policy").find("delete") != std::string::npos) {
    retention_ = parse_int(text("retention.ms")).value_or(-1);
  }
}

std::string TopicLimits::why_refused(const OutgoingMessage& message, size_t header_bytes,
                                     int64_t now_millis) const {
  const int64_t size = size_alone(message, header_bytes);
  if (batch_bytes_ && size > *batch_bytes_ && !is_compressed_) {
    return fmt::format(
        "a message of {} bytes is too large: with its framing it takes {}, and the topic's limit "
        "is {}; raise the topic's max.message.bytes, or make the row smaller",
        message.value.size(), size, *batch_bytes_);
  }
  if (is_compacted_ && !message.key) {
    return "the message has no key, and the topic is compacted; name a column without nulls in "
           "key=";
  }
  if (!message.millis) return {};
  if (*message.millis < 0) {
    return fmt::format("its time, {}, is before 1970, which Kafka cannot store; mend the time, {}",
                       time_text(*message.millis), kOtherTime);
  }
  const bool is_ahead = *message.millis > now_millis;
  const Bound& bound = is_ahead ? ahead_ : behind_;
  if (std::abs(*message.millis - now_millis) <= bound.millis) return {};
  return fmt::format(
      "its time, {}, is further in the {} than the topic allows; raise the topic's {} from {}, {}",
      time_text(*message.millis), is_ahead ? "future" : "past", bound.setting, bound.millis,
      kOtherTime);
}

std::string TopicLimits::why_time_is_lost(int64_t millis, int64_t now_millis) const {
  if (sets_own_time_) {
    return fmt::format(
        "the broker replaces the times of messages with its own; set the topic's "
        "message.timestamp.type to CreateTime, {}",
        kOtherTime);
  }
  if (retention_ < 0 || now_millis - millis <= retention_) return {};
  return fmt::format(
      "its time, {}, is older than the topic's retention, so the broker may delete it and others "
      "as old at once; raise the topic's retention.ms from {}, {}",
      time_text(millis), retention_, kOtherTime);
}

std::string TopicLimits::explain_loss(const rd_kafka_message_t& message) {
  std::string text =
      fmt::format("cannot write to topic {}: {}", kafka().rd_kafka_topic_name(message.rkt),
                  kafka().rd_kafka_err2str(message.err));
  const auto refusal = [&](std::string_view remedy) {
    return fmt::format(
        "{}; {}\n  the row, or the first of its batch: {}\n  hint: with the ACL DescribeConfigs on "
        "the topic, and no compression, such rows are found before they are sent, and --rejects "
        "FILE sets them aside",
        text, remedy, in_quotes({static_cast<const char*>(message.payload), message.len}));
  };
  switch (message.err) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return refusal("raise the topic's max.message.bytes, or set a batch.size below it");
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return refusal(
          fmt::format("raise the topic's message.timestamp.after.max.ms or "
                      "message.timestamp.before.max.ms, {}",
                      kOtherTime));
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return refusal("a compacted topic needs key= with a column that has no nulls");
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return text + "; the user needs the ACL Write on it";
    default:
      return text;
  }
}

}  // namespace flowjit::io
