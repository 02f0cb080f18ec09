#include "runtime/columns/arrow_metadata.h"

#include <cstring>
#include <utility>
#include <vector>

namespace flowjit {
namespace {

using Pairs = std::vector<std::pair<std::string_view, std::string_view>>;

Pairs read_pairs(const char* next) {
  Pairs pairs;
  const auto number = [&next] {
    int32_t value = 0;
    std::memcpy(&value, std::exchange(next, next + sizeof value), sizeof value);
    return static_cast<size_t>(std::max(value, 0));
  };
  const auto text = [&] {
    const size_t size = number();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (size_t count = next != nullptr ? number() : 0; count > 0; --count) {
    const std::string_view key = text();
    pairs.emplace_back(key, text());
  }
  return pairs;
}

}  // namespace

std::optional<std::string_view> find_metadata(const ArrowSchema& field, std::string_view key) {
  for (const auto& [name, value] : read_pairs(field.metadata)) {
    if (name == key) return value;
  }
  return std::nullopt;
}

std::string with_metadata(const char* metadata, std::string_view key, std::string_view value) {
  Pairs pairs = read_pairs(metadata);
  pairs.emplace_back(key, value);
  std::string bytes;
  const auto number = [&bytes](size_t size) {
    const auto word = static_cast<int32_t>(size);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  };
  number(pairs.size());
  for (const auto& [name, text] : pairs) {
    for (const std::string_view each : {name, text}) {
      number(each.size());
      bytes += each;
    }
  }
  return bytes;
}

}  // namespace flowjit
