#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "include/flowjit/arrow.h"

namespace flowjit {

inline constexpr std::string_view kExtensionKey = "ARROW:extension:name";
inline constexpr std::string_view kJsonExtension = "arrow.json";
// Of a field whose values are checked JSON, or nested ones as in parts.h: their type.
inline constexpr std::string_view kPackedKey = "flowjit:packed";

std::optional<std::string_view> find_metadata(const ArrowSchema& field, std::string_view key);
// `metadata`, which may be null, and one more pair.
std::string with_metadata(const char* metadata, std::string_view key, std::string_view value);

}  // namespace flowjit
