#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/arithmetic.h"
#include "base/plain_text.h"
#include "base/unicode.h"

namespace flowjit::io {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes `prefix` if `text` starts with it.
inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Removes and returns what comes before the first `end`, and removes that too.
inline std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

template <typename Strings>
std::string joined(const Strings& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(item);
    before = separator;
  }
  return text;
}

// Eight bytes, the first one lowest.
inline uint64_t load_word(const char* at) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

bool is_utf8(std::string_view text);
// As the language matches columns: exactly or, if only one does, in another letter case.
std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name);

// `%2F` becomes `/`. Any other `%` stays.
std::string percent_decoded(std::string_view text);

}  // namespace flowjit::io
