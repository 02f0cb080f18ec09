#pragma once

#include <string>
#include <string_view>

#include "base/arithmetic.h"

namespace flowjit {

// Without spaces, tabs and line breaks at its ends.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

// Removes and returns the digits at its start.
inline std::string_view take_digits(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && is_digit(text[size])) ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

// Of 16 bytes.
inline std::string uuid_text(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (at >= 4 && at <= 10 && at % 2 == 0) text += '-';
    text += {kDigits[static_cast<uint8_t>(bytes[at]) >> 4], kDigits[bytes[at] & 15]};
  }
  return text;
}

}  // namespace flowjit
