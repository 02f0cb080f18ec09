#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Named byte strings in a checksummed envelope, as docs/checkpoint-format.md describes it.
namespace flowjit::job {

using Records = std::map<std::string, std::string>;

inline std::string record_or_empty(const Records& records, const std::string& name) {
  const auto found = records.find(name);
  return found == records.end() ? "" : found->second;
}

inline constexpr uint32_t kRecordsVersion = 1;

std::string encode_records(const Records& records);
// Nothing if the bytes are torn or damaged. Throws if a later release wrote them.
std::optional<Records> decode_records(std::string_view bytes);

}  // namespace flowjit::job
