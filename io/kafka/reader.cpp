#include "io/kafka/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include "io/kafka/headers.h"
#include "io/schemas/framing.h"

namespace flowjit::io {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kEarliest = -1;
constexpr auto kOutageWorthANote = 1s;

}  // namespace

TopicReader::Partition::Partition(TopicReader& topic, Range range)
    : reader(topic.client_, topic.topic_.get(), static_cast<int32_t>(topic.size()), range.offset,
             range.end, topic.bell_.ring_descriptor()) {}

TopicReader::TopicReader(const TopicInput& input, std::optional<Saved> saved, GroupOffsets* group,
                         bool checkpointed, Notes note)
    : input_(input),
      note_(std::move(note)),
      client_(input.consumer_setup()),
      topic_(client_.topic(input.address.topic)) {
  auto probe = std::make_unique<TopicProbe>(input.address, input.settings, TopicProbe::Use::Input);
  const bool is_new = !saved;
  if (is_new) {
    saved.emplace();
    for (const int64_t start : input.starts(*probe, client_, group)) {
      saved->ranges.push_back({start});
    }
    const std::optional<TopicConfig> config = input.is_table ? probe->config() : std::nullopt;
    if (config) is_compacted_ = io::is_compacted(*config);
  } else {
    probe->count_partitions();
  }
  std::vector<int64_t> ends;
  for (const Range& range : saved->ranges) {
    ends.push_back(std::max(range.offset, range.end.value_or(0)));
  }
  watch_.emplace(TopicWatch::Setup{
      std::move(probe), std::move(ends), saved->cluster_id, saved->landmark,
      checkpointed ? "its offsets are of the old topic, so name the brokers that have that, or "
                     "remove the checkpoint folder to start on this one"
                   : "run the job again to start on the new one",
      [this](size_t count) {
        Placement known;
        return client_.list_partitions(topic_.get(), known) == kKafkaOk &&
               known.has_leader.size() >= count;
      },
      bell_.ring_descriptor()});
  survey_ = watch_->latest();
  if (is_new || !input.finite) saved->ranges.resize(survey_->ends.size(), {kEarliest});
  for (Range range : saved->ranges) {
    range.end =
        input.finite ? std::optional(range.end.value_or(survey_->ends[size()])) : std::nullopt;
    add(range);
  }
}

void TopicReader::add(Range range) {
  if (size() == kMaxPartitions) {
    input_.address.refuse(fmt::format("more than the limit of {} partitions", kMaxPartitions));
  }
  partitions_.emplace_back(*this, range);
}

void TopicReader::look_around() {
  bell_.silence();
  const auto has_ended = [](const Partition& partition) { return partition.reader.ended(); };
  if (input_.finite && !is_done_ && std::ranges::all_of(partitions_, has_ended)) {
    is_done_ = true;
    watch_->stop();
  }
  if (is_done_) return;
  client_.poll(0);
  watch_->check();
  survey_ = watch_->latest();
  is_answering_ = survey_->is_current();
  while (!input_.finite && size() < survey_->ends.size()) {
    note_(fmt::format("topic {} has a new partition, {}", input_.address.topic, size()));
    add({kEarliest});
  }
  const std::string& brokers = input_.address.brokers;
  if (Clock::now() - survey_->expires > kOutageWorthANote && !std::exchange(noted_outage_, true)) {
    note_(fmt::format("Kafka at {} is not answering; waiting for it", brokers));
  } else if (is_answering_ && std::exchange(noted_outage_, false)) {
    note_(fmt::format("Kafka at {} answers again", brokers));
  }
}

std::optional<ReceivedMessage> TopicReader::next(size_t index) {
  Partition& partition = partitions_[index];
  const rd_kafka_message_t* message =
      partition.reader.next(is_answering_ ? survey_->ends[index] : 0);
  if (message == nullptr) {
    explain_wait(index);
    return std::nullopt;
  }
  partition.blocked_since.reset();
  ReceivedMessage taken = received(*message);
  if (input_.reads_headers) taken.headers = headers_ = pack_headers(headers_of(*message));
  if (!taken.value || !input_.schemas || !input_.schemas->is_framed) return taken;
  if (const auto frame = header_of(*message, schemas::kFrameHeader)) {
    taken.value = framed_.assign(*frame).append(*taken.value);
  }
  return taken;
}

void TopicReader::explain_wait(size_t index) {
  auto& [reader, blocked_since] = partitions_[index];
  const auto name = [&] { return fmt::format("{}[{}]", input_.address.topic, index); };
  // Only a later survey tells that it is not the whole topic that has gone.
  if (reader.lost_at() && survey_->asked > *reader.lost_at()) {
    client_.fail(fmt::format("read {} at offset {}", name(), reader.next_offset()),
                 RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, "the broker no longer has it",
                 "to go on from what it does have, put auto.offset.reset=earliest in a "
                 "--kafka-config file");
  }
  if (reader.is_held()) watch_->hurry();
  if (!is_answering_ || !reader.caught_up() || reader.ended() ||
      reader.next_offset() >= survey_->ends[index]) {
    blocked_since.reset();
  } else if (!blocked_since) {
    blocked_since = Clock::now();
  } else if (Clock::now() - *blocked_since > (input_.finite ? 1s : 30s) &&
             !std::exchange(noted_transaction_, true)) {
    note_(fmt::format("{} has an open transaction at offset {}; waiting for it to end", name(),
                      reader.next_offset()));
  }
}

}  // namespace flowjit::io
