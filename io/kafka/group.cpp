#include "io/kafka/group.h"

namespace flowjit::io {
namespace {

// Kafka forgets the offsets of a group that has been quiet for long, and a commit may fail.
constexpr std::chrono::seconds kRepeat{5};

}  // namespace

GroupOffsets::GroupOffsets(const KafkaAddress& address, const KafkaSettings& settings,
                           std::string group, Isolation isolation)
    : topic_(address.topic),
      group_(std::move(group)),
      client_(
          {RD_KAFKA_CONSUMER,
           address.brokers,
           settings,
           {},
           {{"group.id", group_},
            {"enable.auto.commit", "false"},
            {"isolation.level",
             isolation == Isolation::AwaitTransactions ? "read_committed" : "read_uncommitted"}}}),
      answers_(client_.queue()) {}

GroupOffsets::~GroupOffsets() {
  if (awaits_answer_) await_answer(KafkaClient::kRequestMillis);
  if (awaits_answer_ || sent_ == wanted_) return;
  send();
  await_answer(KafkaClient::kRequestMillis);
}

std::vector<int64_t> GroupOffsets::committed(size_t partitions) {
  std::vector<int64_t> offsets(partitions);
  client_.insist("find the offsets of group " + group_, [&] {
    const auto list = KafkaClient::offset_list(topic_, std::vector<int64_t>(partitions));
    for (auto& each : std::span(list->elems, list->cnt)) each.offset = RD_KAFKA_OFFSET_INVALID;
    const KafkaStatus status =
        kafka().rd_kafka_committed(client_.get(), list.get(), KafkaClient::kRequestMillis);
    if (status != kKafkaOk) return status;
    for (const rd_kafka_topic_partition_t& answer : std::span(list->elems, list->cnt)) {
      if (answer.err != kKafkaOk && answer.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        return answer.err;
      }
      offsets[answer.partition] = answer.offset;
    }
    return kKafkaOk;
  });
  return offsets;
}

void GroupOffsets::send() {
  sent_ = wanted_;
  next_repeat_ = std::chrono::steady_clock::now() + kRepeat;
  awaits_answer_ =
      kafka().rd_kafka_commit_queue(client_.get(), KafkaClient::offset_list(topic_, sent_).get(),
                                    answers_.get(), nullptr, nullptr) == kKafkaOk;
}

KafkaStatus GroupOffsets::await_answer(int timeout) {
  const auto answer = next_event(answers_.get(), timeout);
  if (!answer) return RD_KAFKA_RESP_ERR__IN_PROGRESS;
  awaits_answer_ = false;
  return kafka().rd_kafka_event_error(answer.get());
}

void GroupOffsets::commit(std::vector<int64_t> offsets) {
  wanted_ = std::move(offsets);
  if (!sent_.empty()) {
    if (!awaits_answer_ && sent_ != wanted_) send();
    return;
  }
  client_.insist("commit offsets to group " + group_, [&] {
    if (!awaits_answer_) send();
    return await_answer(KafkaClient::kRequestMillis);
  });
}

std::string GroupOffsets::tend() {
  if (wanted_.empty()) return {};
  client_.poll(0);
  const KafkaStatus status = awaits_answer_ ? await_answer(0) : kKafkaOk;
  if (awaits_answer_) return {};
  if (sent_ != wanted_ || std::chrono::steady_clock::now() >= next_repeat_) send();
  return status == kKafkaOk ? "" : kafka().rd_kafka_err2str(status);
}

}  // namespace flowjit::io
