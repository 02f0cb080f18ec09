#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/kafka/library.h"
#include "io/kafka/settings.h"

namespace flowjit::io {

using KafkaStatus = rd_kafka_resp_err_t;
inline constexpr KafkaStatus kKafkaOk = RD_KAFKA_RESP_ERR_NO_ERROR;

// Which brokers hold a topic.
struct Placement {
  std::vector<bool> has_leader;  // By partition.
  std::set<int32_t> followers;   // Brokers with a replica in sync, which lead none of them.
  std::map<size_t, int> under_replicated;  // Those partitions, and their replicas in sync.
};

// A consumer or a producer. No text that leaves it holds a secret of its settings.
class KafkaClient {
 public:
  using Values = std::vector<std::pair<std::string, std::string>>;
  using OffsetList = KafkaHandle<rd_kafka_topic_partition_list_t>;

  struct Setup {
    rd_kafka_type_t type;
    std::string brokers;
    KafkaSettings settings;
    Values defaults;  // The settings may change these,
    Values fixed;     // but not these.
    // Why a message was not delivered, and what to do about it.
    std::string (*explain_loss)(const rd_kafka_message_t&) = nullptr;
  };

  // How long a broker may take to answer when a run starts.
  static constexpr std::chrono::milliseconds kPatience{15'000};
  static constexpr int kRequestMillis = 3000;

  explicit KafkaClient(Setup setup);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  rd_kafka_t* get() const { return client_.get(); }
  KafkaHandle<rd_kafka_topic_t> topic(const std::string& name) const;
  KafkaHandle<rd_kafka_queue_t> queue() const;
  // By partition. One whose offset is RD_KAFKA_OFFSET_INVALID is left out.
  static OffsetList offset_list(const std::string& topic, std::span<const int64_t> offsets);

  // Repeats `request` until it succeeds or `patience` has passed.
  void insist(const std::string& what, const std::function<KafkaStatus()>& request,
              std::chrono::milliseconds patience = kPatience);
  // Any thread may call it.
  KafkaStatus list_partitions(rd_kafka_topic_t* topic, Placement& placement) const;
  // Replaces each partition's time by its offset, which is negative if no message is that late. A
  // time is in ms, or RD_KAFKA_OFFSET_BEGINNING or _END; _INVALID is left alone.
  KafkaStatus find_offsets(const std::string& topic, std::vector<int64_t>& times) const;
  // The same for one time, insisting on an answer.
  std::vector<int64_t> offsets_at(const std::string& topic, int64_t time, size_t partitions,
                                  std::chrono::milliseconds patience = kPatience);
  // Serves the callbacks. Throws if a message could not be delivered, or the client cannot go on.
  void poll(int timeout);
  // `remedy` is for a status that has no usual one.
  [[noreturn]] void fail(const std::string& what, KafkaStatus status, std::string reason = {},
                         std::string_view remedy = {}) const;

 private:
  KafkaHandle<rd_kafka_conf_t> configure();

  Setup setup_;
  std::string last_error_;
  bool refused_ = false;  // The broker has turned down the credentials.
  std::string loss_;
  KafkaHandle<rd_kafka_t> client_{nullptr, nullptr};
};

}  // namespace flowjit::io
