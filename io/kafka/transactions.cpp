#include "io/kafka/transactions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/kafka/group.h"
#include "io/position.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kEndsPosition = "the ends of output topics";
constexpr int kPollMillis = 100;
constexpr std::chrono::seconds kHeartbeat{1};

std::vector<KafkaAddress> distinct_topics(std::span<const std::string> addresses) {
  std::vector<KafkaAddress> topics;
  for (const std::string& text : addresses) {
    KafkaAddress address = output_address(text);
    if (!topics.empty() && address.brokers != topics[0].brokers) {
      address.refuse(
          "with --checkpoint, all output topics must name the same brokers, since they share one "
          "transaction");
    }
    if (std::ranges::count(topics, address.topic, &KafkaAddress::topic) == 0) {
      topics.push_back(std::move(address));
    }
  }
  return topics;
}

}  // namespace

KafkaTransactions::KafkaTransactions(std::span<const std::string> addresses,
                                     const std::string& settings_file, const std::string& job_id)
    : addresses_(distinct_topics(addresses)),
      settings_(settings_file, addresses_[0].brokers),
      id_("flowjit-" + job_id),
      stamps_(addresses_[0].brokers, settings_, job_id) {}

// Readers would otherwise wait for the open transaction to time out.
KafkaTransactions::~KafkaTransactions() {
  if (!client_) return;
  kafka().rd_kafka_error_destroy(
      kafka().rd_kafka_abort_transaction(client_->get(), KafkaClient::kRequestMillis));
}

std::deque<OutputTopic>& KafkaTransactions::topics() {
  while (topics_.size() < addresses_.size()) {
    topics_.emplace_back(addresses_[topics_.size()], settings_);
  }
  return topics_;
}

const TopicLimits& KafkaTransactions::limits(const std::string& topic) const {
  const auto found = std::ranges::find(addresses_, topic, &KafkaAddress::topic);
  return topics_[found - addresses_.begin()].limits;
}

// Until this run has taken over, a dead run's transaction may stay open for many minutes.
std::optional<int64_t> KafkaTransactions::marker() {
  using Isolation = GroupOffsets::Isolation;
  const auto isolation = client_ ? Isolation::AwaitTransactions : Isolation::SkipOpenTransactions;
  const int64_t marker = GroupOffsets(addresses_[0], settings_, id_, isolation).committed(1)[0];
  return marker >= 0 ? std::optional(marker) : std::nullopt;
}

Transactions::Findings KafkaTransactions::search(const std::string& position) {
  std::optional<PositionReader> saved;
  if (!position.empty()) saved.emplace(position, kEndsPosition);
  Findings findings;
  if (saved && saved->text() != topics()[0].probe.cluster_id()) {
    findings.doubt = "the output topics are on another cluster";
    return findings;
  }
  for (OutputTopic& topic : topics()) {
    std::vector<int64_t> ends(saved && !saved->at_end() ? saved->count() : 0);
    for (int64_t& end : ends) end = saved->number();
    if (std::string doubt = stamps_.search(topic.probe, ends); !doubt.empty()) {
      findings.doubt = std::move(doubt);
    }
  }
  findings.last_checkpoint = stamps_.highest();
  return findings;
}

void KafkaTransactions::take_over(int64_t checkpoint) {
  constexpr std::chrono::minutes kRecovery{1};
  std::vector<TopicLimits> limits;
  for (const OutputTopic& topic : topics()) limits.push_back(topic.limits);
  client_ = make_producer(addresses_[0].brokers, settings_, limits, id_);
  retry("start a transaction", kRecovery,
        [&](int timeout) { return kafka().rd_kafka_init_transactions(client_->get(), timeout); });
  begin(checkpoint);
}

std::chrono::milliseconds KafkaTransactions::timeout() const {
  return std::chrono::milliseconds(
      settings_.number("transaction.timeout.ms").value_or(kLongestOutage.count()));
}

std::string KafkaTransactions::position() {
  if (!has_messages_ && !position_.empty()) return position_;
  PositionWriter out(kEndsPosition);
  out.text(topics_[0].probe.cluster_id());
  for (OutputTopic& topic : topics_) {
    const size_t count = topic.probe.count_partitions(kLongestOutage);
    out.number(static_cast<int64_t>(count));
    for (const int64_t end : topic.probe.offsets_at(RD_KAFKA_OFFSET_END, count, kLongestOutage)) {
      out.number(end);
    }
  }
  return position_ = out.bytes();
}

void KafkaTransactions::commit(int64_t checkpoint) {
  const auto marker = KafkaClient::offset_list(addresses_[0].topic, std::array{checkpoint});
  const KafkaHandle<rd_kafka_consumer_group_metadata_t> group(
      kafka().rd_kafka_consumer_group_metadata_new(id_.c_str()),
      kafka().rd_kafka_consumer_group_metadata_destroy);
  const std::string what = fmt::format("commit checkpoint {}", checkpoint);
  retry(what, kLongestOutage, [&](int /*timeout*/) {
    return kafka().rd_kafka_send_offsets_to_transaction(client_->get(), marker.get(), group.get(),
                                                        -1);
  });
  retry(what, kLongestOutage,
        [&](int /*timeout*/) { return kafka().rd_kafka_commit_transaction(client_->get(), -1); });
  begin(checkpoint);
}

// A commit that has begun cannot be given up, and a job with nothing to write outlasts any outage.
void KafkaTransactions::keep_alive() {
  if (has_messages_ || committed_ == 0 || std::chrono::steady_clock::now() < next_heartbeat_)
    return;
  Placement placement;
  if (topics_[0].probe.list_partitions(placement) == kKafkaOk) commit(committed_);
  next_heartbeat_ = std::chrono::steady_clock::now() + kHeartbeat;
}

void KafkaTransactions::begin(int64_t committed) {
  retry("start a transaction", {},
        [&](int /*timeout*/) { return kafka().rd_kafka_begin_transaction(client_->get()); });
  committed_ = committed;
  stamp_ = stamps_.stamp_of(committed + 1);
  has_messages_ = false;
  next_heartbeat_ = std::chrono::steady_clock::now() + kHeartbeat;
}

void KafkaTransactions::retry(const std::string& what, std::chrono::milliseconds patience,
                              const std::function<rd_kafka_error_t*(int)>& step) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;; client_->poll(kPollMillis)) {
    const KafkaHandle<rd_kafka_error_t> error(step(static_cast<int>(patience.count())),
                                              kafka().rd_kafka_error_destroy);
    if (!error) return;
    if (kafka().rd_kafka_error_is_retriable(error.get()) == 0 ||
        std::chrono::steady_clock::now() >= deadline) {
      client_->fail(what, kafka().rd_kafka_error_code(error.get()),
                    kafka().rd_kafka_error_string(error.get()),
                    "the same command goes on from the last checkpoint");
    }
  }
}

std::shared_ptr<Transactions> open_transactions(std::span<const std::string> addresses,
                                                const std::string& kafka_config,
                                                const std::string& job_id) {
  return std::make_shared<KafkaTransactions>(addresses, kafka_config, job_id);
}

}  // namespace flowjit::io
