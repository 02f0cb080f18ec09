#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/type.h"

namespace flowjit::io::schemas {

// Records, arrays and maps that lie deeper in a schema are `json`.
inline constexpr size_t kMostTypedLevels = kMaxNesting / 2;

struct Slot;

// The type of a value, with all that tells which fields of two schemas are the same.
struct Outline {
  TypeKind kind = TypeKind::Null;
  uint8_t scale = 0;
  TypeKind key = TypeKind::String;   // Of a map.
  std::vector<std::string> records;  // Of a struct: its record's name, and then its former ones.
  std::vector<Slot> slots;           // A struct's members, or the one for a list's or map's values.
};

struct Fallback {
  std::string record;  // Whose messages get it, if they lack the field.
  std::string json;
};

struct Slot {
  std::string name;
  Outline value;
  std::vector<std::string> aliases;
  std::vector<std::string> tags;  // Protobuf's identity of a field: "shop.Order#3".
  std::vector<Fallback> fallbacks;
};

}  // namespace flowjit::io::schemas
