#include "runtime/scalars/unicode.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace flowjit::scalars {
namespace {

struct Character {
  int32_t code;  // -1 for a byte that is not UTF-8.
  size_t size;
};

Character first_of(std::string_view text) {
  if (static_cast<uint8_t>(text[0]) < 0x80) return {text[0], 1};
  int32_t code = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return size < 0 ? Character{-1, 1} : Character{code, static_cast<size_t>(size)};
}

// Unicode's White_Space.
bool is_space(int32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const auto category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

}  // namespace

bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }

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
  while (!text.empty() && is_space(first_of(text).code)) text.remove_prefix(first_of(text).size);
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && !starts_character(text[start])) --start;
    const Character last = first_of(text.substr(start));
    if (!is_space(last.code) || start + last.size != text.size()) break;
    text.remove_suffix(last.size);
  }
  return text;
}

std::string in_case(std::string_view text, LetterCase wanted) {
  const bool upper = wanted == LetterCase::Upper;
  const char first_to_change = upper ? 'a' : 'A';
  std::string changed;
  changed.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = first_of(text);
    if (size == 1) {
      const bool changes = code >= first_to_change && code < first_to_change + 26;
      changed += changes ? static_cast<char>(code ^ ('a' - 'A')) : text[0];
    } else {
      uint8_t bytes[4];
      const int32_t mapped = upper ? utf8proc_toupper(code) : utf8proc_tolower(code);
      changed.append(bytes, bytes + utf8proc_encode_char(mapped, bytes));
    }
    text.remove_prefix(size);
  }
  return changed;
}

}  // namespace flowjit::scalars
