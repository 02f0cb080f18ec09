#include "runtime/nested/widening.h"

#include <algorithm>

#include "runtime/nested/json_reader.h"

namespace flowjit {

bool nests_wider(Type from, Type to) {
  if (from == to || from == Type{} || to == kJson) return true;
  if (from.kind == TypeKind::Struct && to.kind == TypeKind::Map) {
    return to.key() == kString && std::ranges::all_of(from.members(), [&](const Member& member) {
             return nests_wider(member.type, to.value());
           });
  }
  if (from.kind != to.kind || !from.is_nested()) {
    return (from == kTime && to == kString) || number_widens(from, to);
  }
  if (from.kind != TypeKind::Struct) return nests_wider(from.element(), to.element());
  return std::ranges::all_of(from.members(), [&](const Member& member) {
    const std::optional<size_t> index = to.find_member(member.name);
    return index && nests_wider(member.type, to.member_type(*index));
  });
}

bool keeps_keys(Type from, Type to) {
  if (from == to || from == Type{}) return true;
  if (from.kind != to.kind) return !to.has_parts() && to != kString;
  if (from.kind != TypeKind::Struct) {
    return !from.is_nested() || keeps_keys(from.element(), to.element());
  }
  return std::ranges::all_of(from.members(), [&](const Member& member) {
    const std::optional<size_t> index = to.find_member(member.name);
    return index && keeps_keys(member.type, to.member_type(*index));
  });
}

std::optional<std::string> widen_nested(Type from, std::string_view value, const Zone& zone,
                                        int64_t ticks, Type to) {
  if (!from.is_nested() || !to.has_parts()) return std::nullopt;
  JsonReader reader(zone, JsonReader::Fit::Exact);
  const std::optional<Datum> wider =
      reader.convert(from, Datum::of_text(value), ticks == 1 ? zone : zone.with(kMicros), to);
  return wider ? std::optional(std::string(wider->text.view())) : std::nullopt;
}

}  // namespace flowjit
