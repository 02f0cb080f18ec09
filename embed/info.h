#pragma once

#include <cstddef>
#include <cstring>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "base/type.h"
#include "embed/convert.h"
#include "include/flowjit/flowjit.h"
#include "runtime/value.h"

// What the C structs that we hand out point to, and values as they cross the C interface.
namespace flowjit::embed {

// Structs reached through an array of pointers, so that they can grow in later releases.
template <typename Item>
class InfoList {
 public:
  InfoList() = default;
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;

  void add(Item item) { pointers_.push_back(&items_.emplace_back(item)); }
  const Item* const* data() const { return pointers_.data(); }
  size_t size() const { return pointers_.size(); }

 private:
  std::deque<Item> items_;
  std::vector<const Item*> pointers_;
};

class Strings {
 public:
  const char* keep(std::string text) { return kept_.emplace_back(std::move(text)).c_str(); }

 private:
  std::deque<std::string> kept_;
};

static_assert(FLOWJIT_DECIMAL == static_cast<int>(TypeKind::Decimal) &&
              FLOWJIT_DURATION == static_cast<int>(TypeKind::Duration));

inline constexpr int kLaterKinds = FLOWJIT_BYTES - static_cast<int>(TypeKind::Bytes);
static_assert(FLOWJIT_STRUCT == static_cast<int>(TypeKind::Struct) + kLaterKinds);

// C may put any number in an enum, which C++ may not then read as that enum.
template <typename Enum>
uint32_t number_of(const Enum& value) {
  uint32_t number = 0;
  std::memcpy(&number, &value, sizeof value);
  return number;
}

inline bool counts_ticks(Type type) { return type == kTime || type == kDuration; }
inline bool counts_nanos(const flowjit_type& type) {
  return number_of(type.kind) == FLOWJIT_TIME_NS || number_of(type.kind) == FLOWJIT_DURATION_NS;
}

inline flowjit_type to_c(Type type, Precision precision) {
  if (precision.is_nanos() && counts_ticks(type)) {
    return {type == kTime ? FLOWJIT_TIME_NS : FLOWJIT_DURATION_NS, 0};
  }
  if (type.kind < TypeKind::Bytes) return {static_cast<flowjit_kind>(type.kind), type.scale};
  return {static_cast<flowjit_kind>(static_cast<int>(type.kind) + kLaterKinds),
          type.is_nested() ? shape_number(type) : 0};
}
// A nested value must have been made JSON.
flowjit_value to_c(Type type, const Datum& datum, Precision precision);

// Both throw a Failure for a type that does not exist.
Type from_c(const flowjit_type& type);
Cell from_c(const flowjit_value& value);

// A time for the C interface, in microseconds or nanoseconds, and back. They round down, and keep
// what is before or after all so.
int64_t convert_time(int64_t time, Precision from, Precision to);

}  // namespace flowjit::embed
