#include "io/kafka/client.h"

#include <fmt/format.h>

#include <future>
#include <thread>

#include "io/error.h"
#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

// For the failures that asking again cannot mend.
std::string_view usual_remedy(KafkaStatus status) {
  switch (status) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return "the user needs the ACL Read on an input topic and Write on an output topic, and with "
             "--checkpoint also Read on an output topic";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "the user needs the ACL Read on the group of ?group=, and with --checkpoint and an "
             "output topic on groups with the prefix flowjit-";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "the user needs the ACL Write on transactional ids with the prefix flowjit-";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "in a --kafka-config file, set transaction.timeout.ms to no more than the brokers' "
             "transaction.max.timeout.ms";
    case RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID:
      return "the group has running consumers; stop them, or name another group";
    case RD_KAFKA_RESP_ERR__FENCED:
      return "a run with a copy of the checkpoint folder has taken over, or the transaction has "
             "timed out; if it is the second, the same command goes on from the last checkpoint";
    case RD_KAFKA_RESP_ERR__NOENT:
      return "check its name";
    default:
      return {};
  }
}

// librdkafka 2.0 can wait for ever for its threads once a topic has been deleted under it. It calls
// nothing back meanwhile, so it can be left to that.
void destroy(rd_kafka_t* client) {
  std::packaged_task<void()> task(
      [client] { kafka().rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); });
  const std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  done.wait_for(std::chrono::seconds(2)) == std::future_status::ready ? thread.join()
                                                                      : thread.detach();
}

}  // namespace

KafkaHandle<rd_kafka_conf_t> KafkaClient::configure() {
  KafkaHandle<rd_kafka_conf_t> settings(kafka().rd_kafka_conf_new(), kafka().rd_kafka_conf_destroy);
  // Some of ours are unknown to older releases, which do well without them.
  const auto set_all = [&](const auto& values) {
    for (const auto& [name, value] : values) set_kafka_setting(settings.get(), name, value);
  };
  set_all(Values{{"client.id", "flowjit"},
                 {"reconnect.backoff.max.ms", "1000"},
                 {"socket.nagle.disable", "true"}});
  set_all(setup_.defaults);
  set_all(setup_.settings.all());
  set_all(setup_.fixed);
  set_kafka_setting(settings.get(), "bootstrap.servers", setup_.brokers);

  kafka().rd_kafka_conf_set_opaque(settings.get(), this);
  kafka().rd_kafka_conf_set_log_cb(settings.get(), nullptr);
  kafka().rd_kafka_conf_set_error_cb(settings.get(),
                                     [](rd_kafka_t*, int error, const char* reason, void* opaque) {
                                       auto& self = *static_cast<KafkaClient*>(opaque);
                                       self.refused_ |= error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
                                       if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
                                         self.last_error_ = reason;
                                     });
  kafka().rd_kafka_conf_set_dr_msg_cb(
      settings.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
        auto& self = *static_cast<KafkaClient*>(opaque);
        if (message->err == kKafkaOk || !self.loss_.empty()) return;
        self.loss_ = self.setup_.explain_loss(*message);
      });
  return settings;
}

KafkaClient::KafkaClient(Setup setup) : setup_(std::move(setup)) {
  KafkaHandle<rd_kafka_conf_t> settings = configure();
  char reason[kKafkaReasonSize];
  client_ = {kafka().rd_kafka_new(setup_.type, settings.get(), reason, sizeof reason), destroy};
  if (!client_) fail("use these settings", RD_KAFKA_RESP_ERR__INVALID_ARG, reason);
  [[maybe_unused]] const auto* owned_by_the_client = settings.release();
}

KafkaHandle<rd_kafka_topic_t> KafkaClient::topic(const std::string& name) const {
  KafkaHandle<rd_kafka_topic_t> topic(kafka().rd_kafka_topic_new(get(), name.c_str(), nullptr),
                                      kafka().rd_kafka_topic_destroy);
  if (!topic) fail("open topic " + name, kafka().rd_kafka_last_error());
  return topic;
}

KafkaHandle<rd_kafka_queue_t> KafkaClient::queue() const {
  return {kafka().rd_kafka_queue_new(get()), kafka().rd_kafka_queue_destroy};
}

KafkaClient::OffsetList KafkaClient::offset_list(const std::string& topic,
                                                 std::span<const int64_t> offsets) {
  const auto count = static_cast<int32_t>(offsets.size());
  OffsetList list(kafka().rd_kafka_topic_partition_list_new(count),
                  kafka().rd_kafka_topic_partition_list_destroy);
  for (int32_t partition = 0; partition < count; ++partition) {
    if (offsets[partition] == RD_KAFKA_OFFSET_INVALID) continue;
    kafka().rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset =
        offsets[partition];
  }
  return list;
}

void KafkaClient::insist(const std::string& what, const std::function<KafkaStatus()>& request,
                         std::chrono::milliseconds patience) {
  constexpr std::chrono::milliseconds kRest{100};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;; std::this_thread::sleep_for(kRest)) {
    const KafkaStatus status = request();
    poll(0);
    if (status == kKafkaOk) return;
    if (status == RD_KAFKA_RESP_ERR__NOENT) fail(what, status, "there is no such topic");
    if (!usual_remedy(status).empty()) fail(what, status);
    if (refused_ || std::chrono::steady_clock::now() >= deadline) fail(what, status, last_error_);
  }
}

KafkaStatus KafkaClient::list_partitions(rd_kafka_topic_t* topic, Placement& placement) const {
  const rd_kafka_metadata_t* found = nullptr;
  const KafkaStatus status = kafka().rd_kafka_metadata(get(), 0, topic, &found, kRequestMillis);
  if (status != kKafkaOk) return status;
  const KafkaHandle<const rd_kafka_metadata_t> metadata(found, kafka().rd_kafka_metadata_destroy);
  if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR__BAD_MSG;
  const rd_kafka_metadata_topic_t& described = metadata->topics[0];
  if (described.err != kKafkaOk) return described.err;
  const std::span partitions(described.partitions, described.partition_cnt);
  placement = {std::vector<bool>(partitions.size())};
  for (const auto& partition : partitions) {
    if (partition.id < described.partition_cnt)
      placement.has_leader[partition.id] = partition.leader >= 0;
    if (partition.leader >= 0)
      placement.followers.insert(partition.isrs, partition.isrs + partition.isr_cnt);
    if (partition.isr_cnt < partition.replica_cnt)
      placement.under_replicated[partition.id] = partition.isr_cnt;
  }
  for (const auto& partition : partitions) placement.followers.erase(partition.leader);
  return partitions.empty() ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : kKafkaOk;
}

KafkaStatus KafkaClient::find_offsets(const std::string& topic, std::vector<int64_t>& times) const {
  const auto list = offset_list(topic, times);
  const KafkaStatus status = kafka().rd_kafka_offsets_for_times(get(), list.get(), kRequestMillis);
  if (status != kKafkaOk) return status;
  for (const rd_kafka_topic_partition_t& answer : std::span(list->elems, list->cnt)) {
    if (answer.err != kKafkaOk) return answer.err;
    // A partition that lost its leader meanwhile was not asked.
    if (times[answer.partition] < 0 && answer.offset < 0) {
      return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    times[answer.partition] = answer.offset;
  }
  return kKafkaOk;
}

std::vector<int64_t> KafkaClient::offsets_at(const std::string& topic, int64_t time,
                                             size_t partitions,
                                             std::chrono::milliseconds patience) {
  std::vector<int64_t> offsets;
  const auto request = [&] {
    offsets.assign(partitions, time);
    return find_offsets(topic, offsets);
  };
  insist("find the offsets of topic " + topic, request, patience);
  return offsets;
}

void KafkaClient::poll(int timeout) {
  kafka().rd_kafka_poll(get(), timeout);
  char reason[kKafkaReasonSize];
  const KafkaStatus status = kafka().rd_kafka_fatal_error(get(), reason, sizeof reason);
  if (status != kKafkaOk) fail("go on", status, reason);
  if (!loss_.empty()) throw Error(fmt::format("Kafka at {}: {}", setup_.brokers, loss_));
}

void KafkaClient::fail(const std::string& what, KafkaStatus status, std::string reason,
                       std::string_view remedy) const {
  if (reason.empty()) reason = kafka().rd_kafka_err2str(status);
  if (!usual_remedy(status).empty()) remedy = usual_remedy(status);
  throw Error(fmt::format("Kafka at {}: cannot {}: {}{}{}", setup_.brokers, what,
                          printable(setup_.settings.without_secrets(std::move(reason))),
                          remedy.empty() ? "" : "; ", remedy));
}

}  // namespace flowjit::io
