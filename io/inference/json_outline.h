#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"
#include "base/type.h"
#include "runtime/nested/json_cursor.h"

namespace flowjit::io {

inline bool is_json_container(std::string_view text) {
  return text.starts_with('[') || text.starts_with('{');
}

// Finds the narrowest type that gives some JSON values back as they are.
class JsonOutline {
 public:
  // With more fields than this, an object is taken to be keyed by data, and is a map.
  static constexpr size_t kMostMembers = 256;

  JsonOutline() = default;
  // As if it had been shown values of this type.
  explicit JsonOutline(Type type);

  // False if it is not JSON.
  bool add(std::string_view json, const Zone& zone);
  // `json` where no other would do, or where that would be past the limits.
  Type type() const;
  bool has_finer_times() const;

 private:
  bool add(JsonCursor& in, const Zone& zone, size_t depth);
  bool add_token(JsonCursor& in);
  bool add_fields(JsonCursor& in, const Zone& zone, size_t depth);
  // False if that makes it `json`.
  bool become(TypeKind kind);
  void become_map();
  void merge(const JsonOutline& other);
  JsonOutline& member(std::string_view name);
  Type unlimited_type() const;

  TypeKind kind_ = TypeKind::Null;
  bool has_vast_ints_ = false;
  bool is_finer_ = false;
  std::vector<JsonOutline> parts_;  // A list's elements, a map's values or a struct's members.
  std::map<std::string, size_t, std::less<>> members_;
};

}  // namespace flowjit::io
