#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/kafka/input.h"
#include "io/kafka/partition.h"
#include "io/kafka/watch.h"
#include "io/posix.h"

namespace flowjit::io {

inline constexpr int64_t kMaxPartitions = 4096;

// A topic's messages, from partitions that may grow in number. It gives only those that a current
// survey vouches for. It joins no consumer group: a checkpoint, not the broker, holds the offsets.
class TopicReader {
 public:
  struct Range {
    int64_t offset = 0;
    std::optional<int64_t> end;
  };
  // Where an earlier run was.
  struct Saved {
    std::vector<Range> ranges;
    std::string cluster_id;
    Landmark landmark;
  };
  using Notes = std::function<void(std::string)>;

  TopicReader(const TopicInput& input, std::optional<Saved> saved, GroupOffsets* group,
              bool checkpointed, Notes note);

  size_t size() const { return partitions_.size(); }
  const PartitionReader& operator[](size_t partition) const {
    return partitions_[partition].reader;
  }
  const Bell& bell() const { return bell_; }
  const TopicWatch& watch() const { return *watch_; }
  void mind_replicas() { watch_->mind_replicas(); }
  // The one that look_around() took.
  const std::shared_ptr<const Survey>& survey() const { return survey_; }
  bool is_answering() const { return is_answering_; }
  // Of a table's topic. Nothing if it could not be learnt.
  std::optional<bool> is_compacted() const { return is_compacted_; }

  // Notices failures, outages and new partitions.
  void look_around();
  // It holds until the next call.
  std::optional<ReceivedMessage> next(size_t partition);

 private:
  using Clock = std::chrono::steady_clock;

  struct Partition {
    Partition(TopicReader& topic, Range range);

    PartitionReader reader;
    std::optional<Clock::time_point> blocked_since;  // By an open transaction.
  };

  void add(Range range);
  void explain_wait(size_t index);

  const TopicInput& input_;
  Notes note_;
  Bell bell_;
  KafkaClient client_;
  KafkaHandle<rd_kafka_topic_t> topic_;
  std::deque<Partition> partitions_;
  std::optional<TopicWatch> watch_;  // Its thread uses the client.
  std::shared_ptr<const Survey> survey_;
  std::optional<bool> is_compacted_;
  std::string headers_;  // Of the last message,
  std::string framed_;   // and its value, if its frame was a header.
  bool is_answering_ = true;
  bool is_done_ = false;
  bool noted_outage_ = false;
  bool noted_transaction_ = false;
};

}  // namespace flowjit::io
