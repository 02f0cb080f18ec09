#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "io/files/whole_file.h"

// Named byte strings in a checksummed envelope, as docs/checkpoint-format.md describes it.
namespace flowjit::job {

using Records = std::map<std::string, std::string>;

inline std::string record_or_empty(const Records& records, const std::string& name) {
  const auto found = records.find(name);
  return found == records.end() ? "" : found->second;
}

inline constexpr uint32_t kRecordsVersion = 1;

// Gives its bytes to the sink as they are made. The first piece is blank, and it returns what
// belongs in its place.
using Streamer = std::function<std::string(const ByteWriter::Sink&)>;

std::string encode_records(const Records& records);
// The same into an empty file, with one more record that is never whole in memory.
void write_records(io::File& file, const Records& records, std::string_view last_name,
                   const Streamer& last);
// Nothing if the bytes are torn or damaged. Throws if a later release wrote them.
std::optional<Records> decode_records(std::string bytes);

}  // namespace flowjit::job
