#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "io/kafka/limits.h"

namespace flowjit::io {

// How long an outage may last. It is the longest transaction that brokers allow by default.
inline constexpr std::chrono::milliseconds kLongestOutage = std::chrono::minutes(15);

KafkaAddress output_address(const std::string& address);

// An output topic, which exists once this is made.
struct OutputTopic {
  OutputTopic(const KafkaAddress& address, const KafkaSettings& settings);

  TopicProbe probe;
  TopicLimits limits;
};

// Its batches fit each of `topics`. Without a `transactional_id`, messages count once they are
// sent.
std::unique_ptr<KafkaClient> make_producer(const std::string& brokers,
                                           const KafkaSettings& settings,
                                           std::span<const TopicLimits> topics,
                                           const std::string& transactional_id);

}  // namespace flowjit::io
