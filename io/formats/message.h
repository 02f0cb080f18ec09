#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/type.h"
#include "io/formats/chunk.h"

namespace flowjit::io {

inline constexpr std::array<Type, kMessageColumns.size()> kMessageTypes = {kString, kTime, kInt,
                                                                           kInt, kBool};

// A Kafka message, whichever client took it.
struct ReceivedMessage {
  std::optional<std::string_view> value;  // A tombstone has none.
  std::optional<std::string_view> key;
  int64_t millis = -1;  // Negative if it has no timestamp.
  int32_t partition = 0;
  int64_t offset = 0;
};

void add_message(Chunk& chunk, const ReceivedMessage& message);

}  // namespace flowjit::io
