#include "io/inference/json_outline.h"

#include <algorithm>

#include "base/value_text.h"
#include "base/written_time.h"

namespace flowjit::io {

JsonOutline::JsonOutline(Type type) : kind_(type.kind) {
  if (kind_ == TypeKind::Struct) {
    for (const Member& each : type.members()) member(each.name) = JsonOutline(each.type);
  } else if (type.is_nested()) {
    parts_.emplace_back(kind_ == TypeKind::Map ? type.value() : type.element());
  }
}

JsonOutline& JsonOutline::member(std::string_view name) {
  if (kind_ == TypeKind::Struct && members_.size() >= kMostMembers && !members_.contains(name))
    become_map();
  if (kind_ == TypeKind::Map) return parts_[0];
  if (const auto known = members_.find(name); known != members_.end()) return parts_[known->second];
  members_.emplace(name, parts_.size());
  return parts_.emplace_back();
}

void JsonOutline::become_map() {
  JsonOutline values;
  for (const JsonOutline& part : parts_) values.merge(part);
  kind_ = TypeKind::Map;
  members_.clear();
  parts_.assign(1, values);
}

bool JsonOutline::become(TypeKind kind) {
  using enum TypeKind;
  const auto are = [&](TypeKind a, TypeKind b) {
    return std::minmax(kind, kind_) == std::minmax(a, b);
  };
  if (kind_ == Null) {
    kind_ = kind;
    parts_.resize(kind == List || kind == Map ? 1 : 0);
  } else if (are(Struct, Map)) {
    if (kind_ == Struct) become_map();
  } else if (kind != kind_ && kind != Null) {
    kind_ = are(Int, Float) ? Float : are(Time, String) ? String : Json;
  }
  if (kind_ == Float && has_vast_ints_) kind_ = Json;
  return kind_ != Json;
}

void JsonOutline::merge(const JsonOutline& other) {
  has_vast_ints_ |= other.has_vast_ints_;
  is_finer_ |= other.is_finer_;
  if (!become(other.kind_)) return;
  if (other.kind_ == TypeKind::List || other.kind_ == TypeKind::Map)
    return parts_[0].merge(other.parts_[0]);
  for (const auto& [name, index] : other.members_) member(name).merge(other.parts_[index]);
}

bool JsonOutline::add_token(JsonCursor& in) {
  constexpr int64_t kExact = int64_t{1} << 53;
  const std::string_view token = in.token();
  if (token.empty() || token == "null") return !token.empty();
  if (token == "true" || token == "false") {
    become(TypeKind::Bool);
  } else if (const std::optional<int64_t> whole = parse_int(token)) {
    has_vast_ints_ |= *whole > kExact || *whole < -kExact;
    become(TypeKind::Int);
  } else {
    const bool is_whole = token.find_first_not_of("-0123456789") == std::string_view::npos;
    become(is_whole || !parse_float(token) ? TypeKind::Json : TypeKind::Float);
  }
  return true;
}

bool JsonOutline::add_fields(JsonCursor& in, const Zone& zone, size_t depth) {
  return in.fields([&](std::string_view name) { return member(name).add(in, zone, depth + 1); });
}

bool JsonOutline::add(JsonCursor& in, const Zone& zone, size_t depth) {
  const char first = in.peek();
  if (first == '"') {
    std::string unescaped;
    const std::optional<std::string_view> text = in.string(unescaped);
    const bool may_be_time = text && (kind_ == TypeKind::Null || kind_ == TypeKind::Time);
    const std::optional<WrittenTime> time = may_be_time ? read_iso_time(*text, zone) : std::nullopt;
    const bool is_time = time && instant_of(*time, zone.with(Precision::DropsDigits));
    is_finer_ |= is_time && time->is_finer_than_micros();
    become(is_time ? TypeKind::Time : TypeKind::String);
    return text.has_value();
  }
  if (first != '[' && first != '{') return add_token(in);
  if (!become(depth >= kMaxNesting ? TypeKind::Json
              : first == '['       ? TypeKind::List
                                   : TypeKind::Struct))
    return !in.value().empty();
  if (first == '{') return add_fields(in, zone, depth);
  return in.elements([&] { return parts_[0].add(in, zone, depth + 1); });
}

bool JsonOutline::add(std::string_view json, const Zone& zone) {
  JsonCursor in(json);
  return add(in, zone, 0) && in.at_end();
}

Type JsonOutline::unlimited_type() const {
  if (kind_ == TypeKind::List) return list_type(parts_[0].unlimited_type());
  if (kind_ == TypeKind::Map) return map_type(kString, parts_[0].unlimited_type());
  if (kind_ != TypeKind::Struct) return {kind_};
  std::vector<Member> members(parts_.size());
  for (const auto& [name, index] : members_)
    members[index] = {name, parts_[index].unlimited_type()};
  return members.empty() ? kJson : struct_type(std::move(members));
}

Type JsonOutline::type() const {
  const Type found = unlimited_type();
  return fault_of_type(found) ? kJson : found;
}

bool JsonOutline::has_finer_times() const {
  return kind_ != TypeKind::Json && ((kind_ == TypeKind::Time && is_finer_) ||
                                     std::ranges::any_of(parts_, &JsonOutline::has_finer_times));
}

}  // namespace flowjit::io
