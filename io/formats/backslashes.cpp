#include "io/formats/backslashes.h"

#include <utf8proc.h>

#include <charconv>

#include "io/text.h"

namespace flowjit::io {
namespace {

// Removes `prefix` and the hexadecimal digits after it, if all are there.
std::optional<int32_t> take_code(std::string_view& text, std::string_view prefix, size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) return std::nullopt;
  const char* const first = text.data() + prefix.size();
  uint16_t code = 0;
  if (std::from_chars(first, first + digits, code, 16).ptr != first + digits) return std::nullopt;
  text.remove_prefix(prefix.size() + digits);
  return code;
}

std::optional<int32_t> take_code_point(std::string_view& text) {
  const std::optional<int32_t> code = take_code(text, "\\u", 4);
  std::string_view rest = text;
  if (!code || (*code & 0xFC00) != 0xD800) return code;
  const int32_t low = take_code(rest, "\\u", 4).value_or(0);
  if ((low & 0xFC00) != 0xDC00) return code;
  text = rest;
  return 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF);
}

}  // namespace

Cell without_backslashes(Chunk& chunk, std::string_view text) {
  constexpr std::string_view kLetters = "\"\\ntr";
  constexpr std::string_view kMeanings = "\"\\\n\t\r";
  const Cell as_written(text.data() - chunk.text.data(), text.size(), Cell::Quoted);
  char* const begin = &chunk.text[chunk.spare];
  char* out = begin;
  while (!text.empty()) {
    if (text[0] != '\\' || text.size() == 1) {
      *out++ = text[0];
      text.remove_prefix(1);
    } else if (const std::optional<int32_t> byte = take_code(text, "\\x", 2)) {
      *out = static_cast<char>(*byte);
      if (*byte < ' ' && kMeanings.find(*out) == kMeanings.npos) return as_written;
      ++out;
    } else if (const std::optional<int32_t> point = take_code_point(text)) {
      out += utf8proc_encode_char(*point, reinterpret_cast<uint8_t*>(out));
    } else {
      const size_t known = kLetters.find(text[1]);
      *out++ = known != kLetters.npos ? kMeanings[known] : '\\';
      text.remove_prefix(known != kLetters.npos ? 2 : 1);
    }
  }
  const std::string_view plain(begin, out);
  if (!is_utf8(plain)) return as_written;
  chunk.spare += plain.size();
  return {chunk.spare - plain.size(), plain.size(), Cell::Quoted};
}

}  // namespace flowjit::io
