#include "io/kafka/probe.h"

namespace flowjit::io {
namespace {

KafkaClient::Setup probe_setup(const KafkaAddress& address, const KafkaSettings& settings,
                               TopicProbe::Use use) {
  KafkaClient::Setup setup{RD_KAFKA_CONSUMER,
                           address.brokers,
                           settings,
                           {{"allow.auto.create.topics", "true"}},
                           {{"isolation.level", "read_uncommitted"},
                            {"auto.offset.reset", "error"},
                            {"enable.partition.eof", "true"},
                            {"auto.commit.enable", "false"},
                            // So that a fetch gives one batch, at once.
                            {"max.partition.fetch.bytes", "1"},
                            {"fetch.wait.max.ms", "0"}}};
  if (use == TopicProbe::Use::Input) setup.fixed.emplace_back("allow.auto.create.topics", "false");
  return setup;
}

}  // namespace

bool is_compacted(const TopicConfig& config) {
  const auto policy = config.find("cleanup.policy");
  return policy != config.end() && policy->second.find("compact") != std::string::npos;
}

TopicProbe::TopicProbe(const KafkaAddress& address, const KafkaSettings& settings, Use use)
    : name_(address.topic),
      use_(use),
      client_(probe_setup(address, settings, use)),
      topic_(client_.topic(name_)) {}

// A broker may be creating an output topic, so an unknown one is asked for again.
size_t TopicProbe::count_partitions(std::chrono::milliseconds patience) {
  Placement placement;
  const auto request = [&] {
    const KafkaStatus status = list_partitions(placement);
    const bool is_missing = use_ == Use::Input && status == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    return is_missing ? RD_KAFKA_RESP_ERR__NOENT : status;
  };
  client_.insist((use_ == Use::Input ? "read topic " : "write to topic ") + name_, request,
                 patience);
  return placement.has_leader.size();
}

std::optional<TopicConfig> TopicProbe::config() {
  std::optional<TopicConfig> config;
  client_.insist("find the settings of topic " + name_, [&] { return find_config(config); });
  return config;
}

std::string TopicProbe::cluster_id() const {
  char* id = kafka().rd_kafka_clusterid(client_.get(), 0);
  if (id == nullptr) return {};
  std::string copy = id;
  kafka().rd_kafka_mem_free(client_.get(), id);
  return copy;
}

KafkaStatus TopicProbe::list_partitions(Placement& placement) const {
  return client_.list_partitions(topic_.get(), placement);
}

// `broker` is -1 for any.
void TopicProbe::ask_for_config(int32_t broker, rd_kafka_queue_t* answers) const {
  const KafkaLibrary& library = kafka();
  const KafkaHandle<rd_kafka_ConfigResource_t> resource(
      library.rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name_.c_str()),
      library.rd_kafka_ConfigResource_destroy);
  const KafkaHandle<rd_kafka_AdminOptions_t> options(
      library.rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS),
      library.rd_kafka_AdminOptions_destroy);
  char reason[kKafkaReasonSize];
  library.rd_kafka_AdminOptions_set_request_timeout(options.get(), KafkaClient::kRequestMillis,
                                                    reason, sizeof reason);
  if (broker >= 0)
    library.rd_kafka_AdminOptions_set_broker(options.get(), broker, reason, sizeof reason);
  rd_kafka_ConfigResource_t* asked = resource.get();
  library.rd_kafka_DescribeConfigs(client_.get(), &asked, 1, options.get(), answers);
}

// It is the one cheap request that can be sent to a chosen broker, and a refusal is an answer too.
KafkaStatus TopicProbe::ping(const std::set<int32_t>& brokers) const {
  const auto answers = client_.queue();
  for (const int32_t broker : brokers) ask_for_config(broker, answers.get());
  for (size_t left = brokers.size(); left > 0; --left) {
    const auto answer = next_event(answers.get(), KafkaClient::kRequestMillis);
    if (!answer) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    const KafkaStatus status = kafka().rd_kafka_event_error(answer.get());
    if (status != kKafkaOk && status != RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) return status;
  }
  return kKafkaOk;
}

KafkaStatus TopicProbe::find_config(std::optional<TopicConfig>& config) const {
  const KafkaLibrary& library = kafka();
  const auto answers = client_.queue();
  ask_for_config(-1, answers.get());
  const auto answer = next_event(answers.get(), KafkaClient::kRequestMillis);
  if (!answer) return RD_KAFKA_RESP_ERR__TIMED_OUT;
  KafkaStatus status = library.rd_kafka_event_error(answer.get());
  // Some services that speak Kafka's protocol have no such request.
  if (status == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) return kKafkaOk;
  if (status != kKafkaOk) return status;

  size_t count = 0;
  const auto** described = library.rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
  if (count != 1) return RD_KAFKA_RESP_ERR__BAD_MSG;
  status = library.rd_kafka_ConfigResource_error(*described);
  if (status == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return kKafkaOk;
  if (status != kKafkaOk) return status;
  const auto** entries = library.rd_kafka_ConfigResource_configs(*described, &count);
  config.emplace();
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = library.rd_kafka_ConfigEntry_value(entry)) {
      (*config)[library.rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return kKafkaOk;
}

KafkaHandle<rd_kafka_message_t> TopicProbe::fetch_one(int32_t partition, int64_t offset) const {
  const auto messages = client_.queue();
  KafkaHandle<rd_kafka_message_t> message(nullptr, kafka().rd_kafka_message_destroy);
  if (kafka().rd_kafka_consume_start_queue(topic_.get(), partition, offset, messages.get()) == 0) {
    message.reset(kafka().rd_kafka_consume_queue(messages.get(), KafkaClient::kRequestMillis));
    kafka().rd_kafka_consume_stop(topic_.get(), partition);
  }
  return message;
}

}  // namespace flowjit::io
