#include "io/kafka/producer.h"

#include <algorithm>

namespace flowjit::io {
namespace {

constexpr int64_t kUsualBytes = 1'000'000;  // librdkafka's default for a message and for a batch.
constexpr int64_t kMostBytes = 1'000'000'000;
constexpr int64_t kQueueBytes = int64_t{32} << 20;

std::optional<TopicConfig> config_once_created(TopicProbe& probe) {
  probe.count_partitions();
  return probe.config();
}

}  // namespace

KafkaAddress output_address(const std::string& address) {
  return KafkaAddress::parse(
      address, {"format", "key", "time", "headers", "registry", "subject", "schema", "id"});
}

OutputTopic::OutputTopic(const KafkaAddress& address, const KafkaSettings& settings)
    : probe(address, settings, TopicProbe::Use::Output),
      limits(config_once_created(probe), settings) {}

std::unique_ptr<KafkaClient> make_producer(const std::string& brokers,
                                           const KafkaSettings& settings,
                                           std::span<const TopicLimits> topics,
                                           const std::string& transactional_id) {
  int64_t batch = settings.number("batch.size").value_or(kUsualBytes);
  int64_t message = kUsualBytes;
  for (const TopicLimits& topic : topics) {
    batch = std::clamp<int64_t>(topic.batch_bytes().value_or(batch), 1, batch);
    message = std::clamp(topic.batch_bytes().value_or(0), message, kMostBytes);
  }
  KafkaClient::Setup setup{
      RD_KAFKA_PRODUCER,
      brokers,
      settings,
      {{"enable.idempotence", "true"},
       {"partitioner", "murmur2_random"},  // As Java's clients have it.
       {"message.max.bytes", std::to_string(message)},
       {"queue.buffering.max.kbytes", std::to_string(std::max(kQueueBytes, message) / 1024 + 1)},
       {transactional_id.empty() ? "message.timeout.ms" : "transaction.timeout.ms",
        std::to_string(kLongestOutage.count())}},
      {{"delivery.report.only.error", "true"}, {"batch.size", std::to_string(batch)}},
      TopicLimits::explain_loss};
  if (!transactional_id.empty()) setup.fixed.emplace_back("transactional.id", transactional_id);
  return std::make_unique<KafkaClient>(std::move(setup));
}

}  // namespace flowjit::io
