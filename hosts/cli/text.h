#pragma once

#include <string>
#include <string_view>

namespace flowjit::cli {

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

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

// NAME=ADDRESS, or an address alone.
struct Binding {
  std::string name;
  std::string address;

  // An `=` after any of `/:.` is part of the address.
  static Binding parse(const std::string& text) {
    const size_t at = text.find_first_of("=/:.");
    if (at == std::string::npos || text[at] != '=') return {"", text};
    return {text.substr(0, at), text.substr(at + 1)};
  }
};

}  // namespace flowjit::cli
