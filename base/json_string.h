#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace flowjit {

// With its quotes, for UTF-8 text. It writes at most escaped_size() bytes, and returns their end.
char* write_json_string(char* out, std::string_view text);
constexpr size_t escaped_size(size_t size) { return 6 * size + 3; }

std::string json_string(std::string_view text);

}  // namespace flowjit
