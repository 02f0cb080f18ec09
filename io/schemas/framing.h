#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Confluent's framing. A message starts with a zero and its schema's number in four bytes, or with
// a one and its GUID. Those bytes are a frame here. They may be in a header instead.
namespace flowjit::io::schemas {

inline constexpr const char* kFrameHeader = "__value_schema_id";

// Nothing if it starts with none.
std::optional<std::string_view> frame_of(std::string_view message);
std::string frame_for(int32_t id);
// Nothing for a GUID.
std::optional<uint32_t> id_in(std::string_view frame);
// "7", or a GUID.
std::string id_text(std::string_view frame);

// Of 16 bytes.

}  // namespace flowjit::io::schemas
