#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

using Json = simdjson::dom::element;

// A schema, or a registry's answer. Its elements live as long as it does.
class JsonDocument {
 public:
  // Throws BadSchema.
  explicit JsonDocument(std::string_view text) {
    simdjson::error_code error = parser_.allocate(text.size(), kMaxSchemaDepth);
    if (error == simdjson::SUCCESS) error = parser_.parse(text.data(), text.size()).get(root_);
    if (error == simdjson::DEPTH_ERROR) {
      throw BadSchema("it is nested more than " + std::to_string(kMaxSchemaDepth) + " levels deep");
    }
    if (error != simdjson::SUCCESS) throw BadSchema("it is not valid JSON");
  }
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  Json root() const { return root_; }

 private:
  simdjson::dom::parser parser_;
  Json root_;
};

// Nothing if it is of another type.
template <typename T>
std::optional<T> as(Json json) {
  T value{};
  return json.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

// Nothing if that is no object, or has no such member of this type.
template <typename T = Json>
std::optional<T> member_of(Json json, std::string_view name) {
  Json member;
  if (json[name].get(member) != simdjson::SUCCESS) return std::nullopt;
  if constexpr (std::is_same_v<T, Json>) {
    return member;
  } else {
    return as<T>(member);
  }
}

inline std::string text_of(Json json, std::string_view name) {
  return std::string(member_of<std::string_view>(json, name).value_or(""));
}

// None if that is no array.
inline std::vector<Json> items_of(std::optional<Json> json) {
  std::vector<Json> items;
  if (const auto array = json ? as<simdjson::dom::array>(*json) : std::nullopt) {
    for (const Json item : *array) items.push_back(item);
  }
  return items;
}

}  // namespace flowjit::io::schemas
