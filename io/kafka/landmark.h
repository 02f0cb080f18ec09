#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/kafka/probe.h"
#include "io/position.h"

namespace flowjit::io {

// A recent message, by which a topic is told from a later one of the same name: librdkafka does not
// give a topic's id before 2.3. If retention has emptied the topic, it is an offset that has gone.
struct Landmark {
  enum class Verdict { There, Gone, Replaced, NoAnswer };
  static constexpr int64_t kNoMessage = -1;

  int32_t partition = 0;
  int64_t offset = -1;  // Negative if the topic has never had a message.
  int64_t checksum = kNoMessage;

  // Looks first in the partition `likely`. Nothing if no answer came.
  static std::optional<Landmark> find(const TopicProbe& probe, std::span<const int64_t> ends,
                                      size_t likely);
  // Gone if retention or compaction has taken it, which tells nothing.
  Verdict check(const TopicProbe& probe) const;

  void save(PositionWriter& out) const { out.number(partition).number(offset).number(checksum); }
  static Landmark load(PositionReader& in) {
    return {static_cast<int32_t>(in.number(INT32_MAX)), in.number(), in.number()};
  }
};

}  // namespace flowjit::io
