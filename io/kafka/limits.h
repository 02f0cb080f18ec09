#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/kafka/headers.h"
#include "io/kafka/probe.h"

namespace flowjit::io {

struct OutgoingMessage {
  std::string_view value;
  std::optional<std::string> key;
  std::optional<int64_t> millis;  // Without one, it gets the time of writing.
  std::vector<OutgoingHeader> headers;
};

// What a topic takes. A message that the broker refuses fails its whole batch and transaction, so
// each is tested before it is sent. Reasons are clauses that end in the remedy.
class TopicLimits {
 public:
  // Without `config`, only what every broker refuses is known.
  TopicLimits(const std::optional<TopicConfig>& config, const KafkaSettings& settings);

  std::optional<int64_t> batch_bytes() const { return batch_bytes_; }
  bool is_compacted() const { return is_compacted_; }
  // Each is empty if there is nothing to say. `header_bytes` is of one more header's name and
  // value.
  std::string why_refused(const OutgoingMessage& message, size_t header_bytes,
                          int64_t now_millis) const;
  std::string why_time_is_lost(int64_t millis, int64_t now_millis) const;

  // For a message that was refused all the same.
  static std::string explain_loss(const rd_kafka_message_t& message);

 private:
  struct Bound {
    const char* setting = "";
    int64_t millis = INT64_MAX;
  };

  std::optional<int64_t> batch_bytes_;
  bool is_compressed_ = false;  // The broker's limit is then on a size that cannot be foreseen.
  bool is_compacted_ = false;
  bool sets_own_time_ = false;
  Bound ahead_;
  Bound behind_;
  int64_t retention_ = -1;
};

}  // namespace flowjit::io
