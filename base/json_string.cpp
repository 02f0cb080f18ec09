#include "base/json_string.h"

#include <algorithm>
#include <cstdint>

namespace flowjit {

char* write_json_string(char* out, std::string_view text) {
  constexpr std::string_view kSpecial = "\b\f\n\r\t";
  *out++ = '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) >= 0x20) {
      if (c == '"' || c == '\\') *out++ = '\\';
      *out++ = c;
    } else if (const size_t at = kSpecial.find(c); at != std::string_view::npos) {
      *out++ = '\\';
      *out++ = "bfnrt"[at];
    } else {
      out = std::copy_n("\\u00", 4, out);
      *out++ = c < 16 ? '0' : '1';
      *out++ = "0123456789abcdef"[c & 15];
    }
  }
  *out++ = '"';
  return out;
}

std::string json_string(std::string_view text) {
  std::string quoted(escaped_size(text.size()), '\0');
  quoted.resize(write_json_string(quoted.data(), text) - quoted.data());
  return quoted;
}

}  // namespace flowjit
