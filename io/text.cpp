#include "io/text.h"

#include <algorithm>
#include <charconv>

namespace flowjit::io {

std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name) {
  const auto exact = std::find(names.begin(), names.end(), name);
  if (exact != names.end()) return exact - names.begin();
  const std::string wanted = fold_case(name);
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (fold_case(names[i]) != wanted) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

std::string percent_decoded(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    uint8_t byte = 0;
    const char* digits = text.begin() + 1;
    const bool coded = text[0] == '%' && text.size() >= 3 &&
                       std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    out += coded ? static_cast<char>(byte) : text[0];
    text.remove_prefix(coded ? 3 : 1);
  }
  return out;
}

}  // namespace flowjit::io
