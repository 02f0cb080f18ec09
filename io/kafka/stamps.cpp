#include "io/kafka/stamps.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "base/value_text.h"
#include "io/kafka/headers.h"
#include "io/kafka/partition.h"
#include "io/posix.h"
#include "io/text.h"

namespace flowjit::io {

std::string Stamps::search(TopicProbe& topic, std::vector<int64_t> saved_ends) {
  const size_t count = topic.count_partitions();
  const std::vector<int64_t> starts = topic.offsets_at(RD_KAFKA_OFFSET_BEGINNING, count);
  const std::vector<int64_t> ends = topic.offsets_at(RD_KAFKA_OFFSET_END, count);
  if (saved_ends.empty()) saved_ends = starts;
  bool is_replaced = saved_ends.size() > count;
  bool has_gap = false;
  saved_ends.resize(count);
  std::vector<int64_t>& unread = unread_[topic.name()];
  unread.resize(count);
  for (size_t index = 0; index < count; ++index) {
    const int64_t saved = saved_ends[index];
    is_replaced |= ends[index] < saved;
    // The ends were saved before the checkpoint's own commit, whose marker takes one offset more.
    has_gap |= starts[index] > saved && ends[index] > saved + 1;
    unread[index] = std::max({unread[index], saved, starts[index]});
  }
  if (is_replaced) return fmt::format("topic {} has been deleted and made again", topic.name());
  read(topic.name(), ends);
  if (!has_gap) return {};
  return fmt::format("retention has deleted what was written to topic {} since", topic.name());
}

// Stops at an open transaction, since this job's committed ones are older than any that is open.
void Stamps::read(const std::string& name, std::span<const int64_t> ends) {
  std::vector<int64_t>& unread = unread_[name];
  const Bell bell;
  KafkaClient client({RD_KAFKA_CONSUMER,
                      brokers_,
                      settings_,
                      {},
                      {{"isolation.level", "read_committed"},
                       {"auto.offset.reset", "earliest"},
                       {"auto.commit.enable", "false"},
                       {"enable.partition.eof", "true"},
                       {"fetch.wait.max.ms", "0"}}});
  const KafkaHandle<rd_kafka_topic_t> topic = client.topic(name);
  for (size_t index = 0; index < ends.size(); ++index) {
    if (unread[index] >= ends[index]) continue;
    PartitionReader reader(client, topic.get(), static_cast<int32_t>(index), unread[index],
                           ends[index], bell.ring_descriptor());
    for (;;) {
      bell.silence();
      while (const rd_kafka_message_t* message = reader.next(ends[index])) take_stamp(*message);
      if (reader.ended() || reader.caught_up()) break;
      pollfd ready{bell.descriptor(), POLLIN, 0};
      if (reader.lost_at() || poll(&ready, 1, KafkaClient::kPatience.count()) == 0) {
        client.fail("search topic " + name, RD_KAFKA_RESP_ERR__TIMED_OUT);
      }
    }
    unread[index] = reader.next_offset();
  }
}

void Stamps::take_stamp(const rd_kafka_message_t& message) {
  std::string_view stamp = header_of(message, kHeader).value_or("");
  if (take(stamp, prefix_)) highest_ = std::max(highest_, parse_int(stamp).value_or(0));
}

}  // namespace flowjit::io
