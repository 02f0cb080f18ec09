#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/formats/message.h"

namespace flowjit::io {

// What a compacted topic holds once compaction is done: each key's last message, unless that is a
// tombstone. A key moves when partitions are added, so between those the later timestamp counts.
class LatestMessages {
 public:
  // A partition's messages must come in order.
  void add(const ReceivedMessage& message);
  // By partition and offset. They point into this.
  std::vector<ReceivedMessage> survivors() const;
  size_t added() const { return added_; }

 private:
  struct Version {
    std::optional<std::string> value;
    int64_t millis;
    int32_t partition;
    int64_t offset;
    std::string headers;
  };

  std::unordered_map<std::string, std::vector<Version>> by_key_;  // The last of each partition.
  std::vector<Version> keyless_;
  size_t added_ = 0;
};

}  // namespace flowjit::io
