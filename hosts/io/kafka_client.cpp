#include "hosts/io/kafka_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "hosts/io/error.h"
#include "hosts/io/escape.h"
#include "hosts/io/posix.h"
#include "hosts/io/text.h"

namespace flowjit::io {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kReasonSize = 512;

bool holds_secret(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"password", "secret", "key.pem", "passphrase",
                                              "oauthbearer.config", "jaas", "username"},
      [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

// A stray line of a key or password must not be shown as if it were a setting's name.
bool looks_like_a_setting(std::string_view name) {
  return name.find('.') != std::string_view::npos && std::ranges::all_of(name, [](char c) {
           return (c >= 'a' && c <= 'z') || c == '.' || c == '_';
         });
}

// librdkafka's own reason would quote the value.
rd_kafka_conf_res_t set(rd_kafka_conf_t* settings, const std::string& name,
                        const std::string& value) {
  char reason[kReasonSize];
  return kafka().rd_kafka_conf_set(settings, name.c_str(), value.c_str(), reason, sizeof reason);
}

bool is_final(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
         error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED || error == RD_KAFKA_RESP_ERR__NOENT;
}

}  // namespace

void KafkaClient::read_settings(const std::string& path, rd_kafka_conf_t* settings) {
  std::ifstream file(path);
  if (!file || (file.peek(), file.bad())) {
    throw Error(fmt::format("cannot read {}: {}", path, error_text(errno)));
  }
  int number = 0;
  for (std::string text; std::getline(file, text);) {
    std::string_view line = text;
    if (++number == 1) take(line, "\xEF\xBB\xBF");
    line = trimmed(take_until(line, '\r'));
    if (line.empty() || line[0] == '#') continue;
    const auto refuse = [&](std::string_view reason) {
      throw Error(fmt::format("{}:{}: {}", path, number, reason), Error::Kind::Usage);
    };
    if (line.find('=') == std::string_view::npos) refuse("a setting is written NAME=VALUE");
    const std::string name(trimmed(take_until(line, '=')));
    const std::string value(trimmed(line));
    if (holds_secret(name) && !value.empty()) secrets_.push_back(value);
    if (name == "transactional.id") refuse("flowjit chooses transactional.id itself");
    const rd_kafka_conf_res_t result = set(settings, name, value);
    if (result == RD_KAFKA_CONF_INVALID) refuse("librdkafka does not take this value for " + name);
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      refuse(looks_like_a_setting(name) ? "librdkafka has no setting " + name
                                        : "librdkafka has no such setting");
    }
  }
}

KafkaHandle<rd_kafka_conf_t> KafkaClient::configure(const Setup& setup) {
  KafkaHandle<rd_kafka_conf_t> settings(kafka().rd_kafka_conf_new(), kafka().rd_kafka_conf_destroy);
  set(settings.get(), "client.id", "flowjit");
  set(settings.get(), "reconnect.backoff.max.ms", "1000");
  set(settings.get(), "socket.nagle.disable", "true");
  // Some of these are unknown to older releases, which do well without them.
  for (const auto& [name, value] : setup.defaults) set(settings.get(), name, value);
  if (!setup.settings_file.empty()) read_settings(setup.settings_file, settings.get());
  for (const auto& [name, value] : setup.fixed) set(settings.get(), name, value);
  set(settings.get(), "bootstrap.servers", setup.brokers);

  kafka().rd_kafka_conf_set_opaque(settings.get(), this);
  kafka().rd_kafka_conf_set_log_cb(settings.get(), nullptr);
  kafka().rd_kafka_conf_set_error_cb(settings.get(),
                                     [](rd_kafka_t*, int error, const char* reason, void* opaque) {
                                       auto& self = *static_cast<KafkaClient*>(opaque);
                                       self.refused_ |= error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
                                       if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
                                         self.outage_ = true;
                                       } else {
                                         self.last_error_ = reason;
                                       }
                                     });
  kafka().rd_kafka_conf_set_dr_msg_cb(
      settings.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
        auto& self = *static_cast<KafkaClient*>(opaque);
        if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR || self.undelivered_) return;
        self.undelivered_ = {kafka().rd_kafka_topic_name(message->rkt), message->err};
      });
  return settings;
}

KafkaClient::KafkaClient(const Setup& setup) : brokers_(setup.brokers) {
  KafkaHandle<rd_kafka_conf_t> settings = configure(setup);
  char reason[kReasonSize];
  client_ = {kafka().rd_kafka_new(setup.type, settings.get(), reason, sizeof reason),
             [](rd_kafka_t* client) {
               kafka().rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
             }};
  if (!client_) fail("use these settings", reason);
  [[maybe_unused]] const auto* owned_by_the_client = settings.release();
}

KafkaHandle<rd_kafka_topic_t> KafkaClient::topic(const std::string& name) const {
  KafkaHandle<rd_kafka_topic_t> topic(kafka().rd_kafka_topic_new(get(), name.c_str(), nullptr),
                                      kafka().rd_kafka_topic_destroy);
  if (!topic) fail("open topic " + name, kafka().rd_kafka_err2str(kafka().rd_kafka_last_error()));
  return topic;
}

KafkaHandle<rd_kafka_topic_partition_list_t> KafkaClient::offsets(const std::string& topic,
                                                                  int32_t partition,
                                                                  int64_t offset) {
  KafkaHandle<rd_kafka_topic_partition_list_t> list(kafka().rd_kafka_topic_partition_list_new(1),
                                                    kafka().rd_kafka_topic_partition_list_destroy);
  kafka().rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

void KafkaClient::insist(const std::string& what,
                         const std::function<rd_kafka_resp_err_t(int)>& request) {
  constexpr int kTimeout = 3000;
  constexpr std::chrono::milliseconds kRest{100};
  const auto deadline = Clock::now() + kPatience;
  for (;; std::this_thread::sleep_for(kRest)) {
    const rd_kafka_resp_err_t error = request(kTimeout);
    poll(0);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (!is_final(error) && !refused_ && Clock::now() < deadline) continue;
    if (error == RD_KAFKA_RESP_ERR__NOENT) fail(what, "there is no such topic");
    fail(what, last_error_.empty() ? kafka().rd_kafka_err2str(error) : last_error_);
  }
}

rd_kafka_resp_err_t KafkaClient::count_partitions(rd_kafka_topic_t* topic, int timeout,
                                                  int32_t& count) const {
  const rd_kafka_metadata_t* metadata = nullptr;
  rd_kafka_resp_err_t error = kafka().rd_kafka_metadata(get(), 0, topic, &metadata, timeout);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return error;
  error = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) count = metadata->topics[0].partition_cnt;
  kafka().rd_kafka_metadata_destroy(metadata);
  return error;
}

void KafkaClient::poll(int timeout) {
  kafka().rd_kafka_poll(get(), timeout);
  char reason[kReasonSize];
  if (kafka().rd_kafka_fatal_error(get(), reason, sizeof reason) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    fail("go on", reason);
  }
  if (undelivered_) {
    fail("write to topic " + undelivered_->first, kafka().rd_kafka_err2str(undelivered_->second));
  }
}

void KafkaClient::fail(const std::string& what, std::string_view reason) const {
  constexpr std::string_view kHidden = "***";
  std::string shown(reason);
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; (at = shown.find(secret, at)) != std::string::npos; at += kHidden.size()) {
      shown.replace(at, secret.size(), kHidden);
    }
  }
  throw Error(fmt::format("Kafka at {}: cannot {}: {}", brokers_, what, printable(shown)));
}

}  // namespace flowjit::io
