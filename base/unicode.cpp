#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace flowjit {
namespace {

// Unicode's White_Space.
bool is_space(int32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const auto category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

}  // namespace

Character first_character(std::string_view text) {
  if (!text.empty() && static_cast<uint8_t>(text[0]) < 0x80) return {text[0], 1};
  int32_t code = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return size > 0 ? Character{code, static_cast<size_t>(size)} : Character{};
}

void append_character(std::string& text, int32_t code) {
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

bool is_valid_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
                            nullptr, 0, {}) >= 0;
}

size_t count_characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

std::string_view first_characters(std::string_view text, uint64_t count) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (starts_character(text[at]) && count-- == 0) return text.substr(0, at);
  }
  return text;
}

std::string_view without_outer_space(std::string_view text) {
  while (!text.empty() && is_space(first_character(text).code))
    text.remove_prefix(first_character(text).size);
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && !starts_character(text[start])) --start;
    const Character last = first_character(text.substr(start));
    if (!is_space(last.code) || start + last.size != text.size()) break;
    text.remove_suffix(last.size);
  }
  return text;
}

size_t display_width(std::string_view text) {
  constexpr int32_t kJoiner = 0x200D;
  size_t width = 0;
  for (Character c, previous; !text.empty(); text.remove_prefix(c.size), previous = c) {
    c = first_character(text);
    // A joiner between emoji makes them one.
    if (previous.code != kJoiner || c.code < 0x2600)
      width += c.code < 0 ? 1 : utf8proc_charwidth(c.code);
  }
  return width;
}

std::string shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && !starts_character(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

std::string shortened_to_a_line(std::string_view text, size_t bytes) {
  std::string line;
  for (const char byte : text) {
    if (line.size() >= bytes && starts_character(byte)) return line + "...";
    const bool is_blank = static_cast<uint8_t>(byte) <= ' ';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : byte;
  }
  return line;
}

std::string in_case(std::string_view text, LetterCase wanted) {
  const bool upper = wanted == LetterCase::Upper;
  const char first_to_change = upper ? 'a' : 'A';
  std::string changed;
  changed.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    if (size == 1) {
      const bool changes = code >= first_to_change && code < first_to_change + 26;
      changed += changes ? static_cast<char>(code ^ ('a' - 'A')) : text[0];
    } else {
      append_character(changed, upper ? utf8proc_toupper(code) : utf8proc_tolower(code));
    }
    text.remove_prefix(size);
  }
  return changed;
}

std::string fold_case(std::string_view name) {
  return in_case(in_case(name, LetterCase::Upper), LetterCase::Lower);
}

}  // namespace flowjit
