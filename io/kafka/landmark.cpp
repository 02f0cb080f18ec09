#include "io/kafka/landmark.h"

#include <algorithm>

#include "io/checksum.h"
#include "io/kafka/partition.h"

namespace flowjit::io {
namespace {

int64_t checksum_of(const rd_kafka_message_t& fetched) {
  const ReceivedMessage message = received(fetched);
  uint32_t sum = extend_checksum(0, std::to_string(message.millis));
  for (const auto& part : {message.key, message.value}) {
    if (part && !part->empty()) sum = extend_checksum(sum, *part);
  }
  return sum;
}

}  // namespace

std::optional<Landmark> Landmark::find(const TopicProbe& probe, std::span<const int64_t> ends,
                                       size_t likely) {
  std::vector<int64_t> starts;
  starts.reserve(ends.size());
  for (const int64_t end : ends) {
    starts.push_back(end > 0 ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_INVALID);
  }
  Landmark emptied;
  if (std::ranges::count(starts, RD_KAFKA_OFFSET_BEGINNING) == 0) return emptied;
  if (probe.find_offsets(starts) != kKafkaOk) return std::nullopt;
  for (size_t turn = 0; turn < ends.size(); ++turn) {
    const auto partition = static_cast<int32_t>((likely + turn) % ends.size());
    const int64_t start = starts[partition];
    if (start < 0) continue;
    if (start - 1 > emptied.offset) emptied = {partition, start - 1};
    // The last offsets may be the markers of transactions.
    for (int64_t back = 1, offset = ends[partition]; offset > start; back *= 2) {
      offset = std::max(ends[partition] - back, start);
      const auto message = probe.fetch_one(partition, offset);
      if (message && message->err == kKafkaOk) {
        return Landmark{partition, message->offset, checksum_of(*message)};
      }
      if (!message || message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return std::nullopt;
    }
  }
  return emptied;
}

Landmark::Verdict Landmark::check(const TopicProbe& probe) const {
  if (offset < 0) return Verdict::Gone;
  const auto message = probe.fetch_one(partition, offset);
  if (!message) return Verdict::NoAnswer;
  if (is_out_of_range(message->err)) {
    std::vector<int64_t> starts(partition + 1, RD_KAFKA_OFFSET_INVALID);
    starts.back() = RD_KAFKA_OFFSET_BEGINNING;
    const bool is_gone = probe.find_offsets(starts) == kKafkaOk && starts.back() > offset;
    return is_gone ? Verdict::Gone : Verdict::NoAnswer;
  }
  if (message->err == kKafkaOk && message->offset == offset) {
    return checksum_of(*message) == checksum ? Verdict::There : Verdict::Replaced;
  }
  if (message->err != kKafkaOk && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    return Verdict::NoAnswer;
  }
  if (checksum == kNoMessage) return Verdict::Replaced;
  std::optional<TopicConfig> config;
  if (probe.find_config(config) != kKafkaOk) return Verdict::NoAnswer;
  return !config || is_compacted(*config) ? Verdict::Gone : Verdict::Replaced;
}

}  // namespace flowjit::io
