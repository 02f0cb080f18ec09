#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hosts/io/kafka_library.h"

namespace flowjit::io {

template <typename T>
using KafkaHandle = std::unique_ptr<T, void (*)(T*)>;

using KafkaSettings = std::vector<std::pair<std::string, std::string>>;

// A consumer or a producer. No text that leaves it holds a secret of its settings.
class KafkaClient {
 public:
  struct Setup {
    rd_kafka_type_t type;
    std::string brokers;
    std::string settings_file;
    KafkaSettings defaults;  // The file may change these,
    KafkaSettings fixed;     // but not these.
  };

  // How long a broker may take to answer when a run starts.
  static constexpr std::chrono::milliseconds kPatience{15'000};

  explicit KafkaClient(const Setup& setup);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  rd_kafka_t* get() const { return client_.get(); }
  const std::string& brokers() const { return brokers_; }
  KafkaHandle<rd_kafka_topic_t> topic(const std::string& name) const;
  static KafkaHandle<rd_kafka_topic_partition_list_t> offsets(const std::string& topic,
                                                              int32_t partition, int64_t offset);

  // Repeats `request`, which takes a timeout in ms, until it succeeds or kPatience has passed.
  void insist(const std::string& what, const std::function<rd_kafka_resp_err_t(int)>& request);
  rd_kafka_resp_err_t count_partitions(rd_kafka_topic_t* topic, int timeout, int32_t& count) const;
  // Serves the callbacks. Throws if a message could not be delivered, or the client cannot go on.
  void poll(int timeout);
  // Whether all brokers have been found down since this was last asked.
  bool take_outage() { return std::exchange(outage_, false); }
  [[noreturn]] void fail(const std::string& what, std::string_view reason) const;

 private:
  KafkaHandle<rd_kafka_conf_t> configure(const Setup& setup);
  void read_settings(const std::string& path, rd_kafka_conf_t* settings);

  std::string brokers_;
  std::vector<std::string> secrets_;
  std::string last_error_;
  bool refused_ = false;  // The broker has turned down the credentials.
  bool outage_ = false;
  std::optional<std::pair<std::string, rd_kafka_resp_err_t>> undelivered_;
  KafkaHandle<rd_kafka_t> client_{nullptr, nullptr};
};

}  // namespace flowjit::io
