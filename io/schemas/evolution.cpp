#include "io/schemas/evolution.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/json_string.h"

namespace flowjit::io::schemas {
namespace {

using Names = std::vector<std::string>;
using Matches = std::vector<std::optional<size_t>>;

Names tags_of(const Slot& slot) { return slot.tags; }
Names name_of(const Slot& slot) { return {slot.name}; }
Names all_names_of(const Slot& slot) {
  Names names = slot.aliases;
  names.insert(names.begin(), slot.name);
  return names;
}

// For each added slot, the merged one that it is. None is taken twice.
Matches match(const std::vector<Slot>& merged, const std::vector<Slot>& added) {
  Matches matches(added.size());
  std::vector<bool> is_taken(merged.size());
  for (const auto signs_of : {tags_of, name_of, all_names_of}) {
    std::unordered_map<std::string, size_t> by_sign;
    for (size_t index = 0; index < merged.size(); ++index) {
      if (is_taken[index]) continue;
      for (std::string& sign : signs_of(merged[index])) by_sign.emplace(std::move(sign), index);
    }
    for (size_t index = 0; index < added.size(); ++index) {
      for (const std::string& sign : signs_of(added[index])) {
        const auto found = by_sign.find(sign);
        if (matches[index] || found == by_sign.end() || is_taken[found->second]) continue;
        matches[index] = found->second;
        is_taken[found->second] = true;
      }
    }
  }
  return matches;
}

void add_new(Names& names, const Names& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

void merge_members(Outline& merged, const Outline& added, bool is_in_use) {
  const Matches matches = match(merged.slots, added.slots);
  for (size_t index = 0; index < matches.size(); ++index) {
    const Slot& theirs = added.slots[index];
    if (!matches[index]) {
      std::string name = theirs.name;
      for (int count = 2; std::ranges::count(merged.slots, name, &Slot::name) > 0; ++count) {
        name = theirs.name + "_" + std::to_string(count);
      }
      merged.slots.push_back({.name = std::move(name)});
    }
    Slot& ours = merged.slots[matches[index].value_or(merged.slots.size() - 1)];
    merge(ours.value, theirs.value, is_in_use);
    add_new(ours.aliases, all_names_of(theirs));
    add_new(ours.tags, theirs.tags);
    for (const Fallback& fallback : theirs.fallbacks) {
      if (std::ranges::count(ours.fallbacks, fallback.record, &Fallback::record) == 0) {
        ours.fallbacks.push_back(fallback);
      }
    }
  }
}

// Avro spells these pairs alike, so a value of one can be given as the other.
bool are_interchangeable(TypeKind a, TypeKind b) {
  const auto [low, high] = std::minmax(a, b);
  return (low == TypeKind::String && high == TypeKind::Bytes) ||
         (low == TypeKind::Int && high == TypeKind::Time);
}

void save_names(const Names& names, PositionWriter& out) {
  out.count(names.size());
  for (const std::string& name : names) out.text(name);
}

Names load_names(PositionReader& in) {
  Names names(in.count());
  for (std::string& name : names) name = in.text();
  return names;
}

Outline load_level(PositionReader& in, size_t level) {
  const auto kind = [&](TypeKind last) { return static_cast<TypeKind>(in.number(int64_t(last))); };
  Outline outline{.kind = kind(level > kMostTypedLevels ? TypeKind::Json : TypeKind::Struct),
                  .scale = static_cast<uint8_t>(in.number(kDecimalDigits)),
                  .key = kind(TypeKind::String)};
  const int64_t elements = outline.kind >= TypeKind::List ? 1 : 0;
  outline.slots.resize(outline.kind == TypeKind::Struct ? in.number(kMaxTypeParts)
                                                        : in.number(elements, elements));
  for (Slot& slot : outline.slots) {
    slot = {in.text(), load_level(in, level + 1), load_names(in), load_names(in)};
    slot.fallbacks.resize(in.count());
    for (Fallback& fallback : slot.fallbacks) fallback = {in.text(), in.text()};
  }
  return outline;
}

}  // namespace

void merge(Outline& merged, const Outline& added, bool is_in_use) {
  if (merged.kind == TypeKind::Null ||
      (merged.kind != added.kind && widens_to({merged.kind}, {added.kind}))) {
    merged = added;
  } else if (merged.kind == TypeKind::Struct && added.kind == TypeKind::Struct) {
    merge_members(merged, added, is_in_use);
  } else if (merged.kind == added.kind) {
    merged.scale = std::max(merged.scale, added.scale);
    if (merged.key != added.key && !is_in_use) merged.key = TypeKind::String;
    if (!merged.slots.empty()) merge(merged.slots[0].value, added.slots[0].value, is_in_use);
  } else if (!is_in_use && added.kind != TypeKind::Null &&
             !widens_to({added.kind}, {merged.kind}) &&
             !are_interchangeable(merged.kind, added.kind)) {
    merged = {TypeKind::Json};
  }
}

Outline either(Outline one, Outline other) {
  if (one.kind == TypeKind::Null) return other;
  if (other.kind == TypeKind::Null) return one;
  if (one.kind >= TypeKind::List || other.kind >= TypeKind::List) return {TypeKind::Json};
  if (widens_to(type_of(one), type_of(other))) return other;
  return widens_to(type_of(other), type_of(one)) ? one : Outline{TypeKind::Json};
}

Naming naming_of(const Outline& merged, const Outline& written) {
  Naming naming{merged.kind};
  if (merged.kind != written.kind || merged.kind < TypeKind::List) return naming;
  if (merged.kind != TypeKind::Struct) {
    naming.parts.push_back(naming_of(merged.slots[0].value, written.slots[0].value));
    return naming;
  }
  const Matches matches = match(merged.slots, written.slots);
  std::vector<bool> is_written(merged.slots.size());
  for (size_t index = 0; index < matches.size(); ++index) {
    const Slot& theirs = written.slots[index];
    const Slot& ours = matches[index] ? merged.slots[*matches[index]] : theirs;
    if (matches[index]) is_written[*matches[index]] = true;
    naming.keys.push_back(json_string(ours.name) + ':');
    naming.parts.push_back(naming_of(ours.value, theirs.value));
  }
  for (size_t index = 0; index < merged.slots.size(); ++index) {
    const Slot& slot = merged.slots[index];
    const auto fallback =
        std::ranges::find_first_of(slot.fallbacks, written.records, {}, &Fallback::record);
    if (is_written[index] || fallback == slot.fallbacks.end()) continue;
    naming.fallbacks += ',' + json_string(slot.name) + ':' + fallback->json;
  }
  return naming;
}

Type type_of(const Outline& outline) {
  if (outline.kind == TypeKind::Null) return kString;
  if (outline.kind == TypeKind::List) return list_type(type_of(outline.slots[0].value));
  if (outline.kind == TypeKind::Map)
    return map_type({outline.key}, type_of(outline.slots[0].value));
  if (outline.kind != TypeKind::Struct) return {outline.kind, outline.scale};
  std::vector<Member> members;
  for (const Slot& slot : outline.slots) members.push_back({slot.name, type_of(slot.value)});
  return members.empty() ? kJson : struct_type(std::move(members));
}

size_t count_slots(const Outline& outline) {
  size_t count = outline.slots.size();
  for (const Slot& slot : outline.slots) count += count_slots(slot.value);
  return count;
}

bool widens_to(Type narrow, Type wide) {
  if (narrow.kind != wide.kind) {
    return narrow == kInt && (wide == kFloat || wide.kind == TypeKind::Decimal);
  }
  if (!narrow.is_nested()) return narrow.scale <= wide.scale;
  if (narrow.kind != TypeKind::Struct) return widens_to(narrow.element(), wide.element());
  return std::ranges::all_of(narrow.members(), [&](const Member& member) {
    const std::optional<size_t> index = wide.find_member(member.name);
    return index && widens_to(member.type, wide.member_type(*index));
  });
}

void save(const Outline& outline, PositionWriter& out) {
  out.number(static_cast<int64_t>(outline.kind)).number(outline.scale);
  out.number(static_cast<int64_t>(outline.key)).count(outline.slots.size());
  for (const Slot& slot : outline.slots) {
    out.text(slot.name);
    save(slot.value, out);
    save_names(slot.aliases, out);
    save_names(slot.tags, out);
    out.count(slot.fallbacks.size());
    for (const Fallback& fallback : slot.fallbacks) out.text(fallback.record).text(fallback.json);
  }
}

Outline load_outline(PositionReader& in) { return load_level(in, 0); }

}  // namespace flowjit::io::schemas
