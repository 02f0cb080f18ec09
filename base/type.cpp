#include "base/type.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/bytes.h"

namespace flowjit {

struct TypeShape {
  std::vector<Member> members;  // A list has one, without a name.
  std::unordered_map<std::string_view, size_t> places;
  size_t depth = 1;
  size_t parts = 0;
  int32_t number = 0;
  uint32_t kinds = 0;  // A bit for each that it holds.
};

namespace {

uint32_t bit_of(TypeKind kind) { return uint32_t{1} << static_cast<int>(kind); }

struct Shapes {
  std::mutex mutex;
  std::map<std::string, TypeShape> by_key;
  std::vector<Type> types;
};

// Never destroyed, since another thread may still use a type while the process exits.
Shapes& all_shapes() {
  static auto& shapes = *new Shapes;
  return shapes;
}

Type intern(TypeKind kind, std::vector<Member> members) {
  ByteWriter key;
  key.raw(&kind, 1);
  for (const auto& [name, type] : members) {
    key.text(name).raw(&type.kind, 1).raw(&type.scale, 1);
    key.number(std::bit_cast<int64_t>(type.shape));
  }
  Shapes& shapes = all_shapes();
  const std::scoped_lock lock(shapes.mutex);
  const auto [entry, is_new] = shapes.by_key.try_emplace(std::move(key.bytes()));
  TypeShape& shape = entry->second;
  if (!is_new) return {kind, 0, &shape};
  shape.members = std::move(members);
  for (size_t index = 0; index < shape.members.size(); ++index) {
    const auto& [name, type] = shape.members[index];
    shape.places.emplace(name, index);
    shape.depth = std::max(shape.depth, type.depth() + 1);
    // Capped, since sharing lets a short query describe a vast type.
    shape.parts = std::min(shape.parts + 1 + (type.shape ? type.shape->parts : 0), SIZE_MAX / 4);
    shape.kinds |= bit_of(type.kind) | (type.shape ? type.shape->kinds : 0);
  }
  shapes.types.push_back({kind, 0, &shape});
  shape.number = static_cast<int32_t>(shapes.types.size());
  return shapes.types.back();
}

std::string member_name(const std::string& name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  };
  if (!name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, is_plain)) {
    return name;
  }
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

Type read_type_within(ByteReader& in, size_t depth) {
  const std::string_view bytes = in.take(2);
  const auto kind = static_cast<TypeKind>(bytes[0]);
  const Type type{kind, static_cast<uint8_t>(bytes[1])};
  in.expect(kind <= TypeKind::Struct &&
            type.scale <= (kind == TypeKind::Decimal ? kDecimalDigits : 0));
  if (!type.is_nested()) return type;
  in.expect(depth > 0);
  if (kind == TypeKind::List) return list_type(read_type_within(in, depth - 1));
  if (kind == TypeKind::Map) {
    const Type key = read_type_within(in, 0);
    return map_type(key, read_type_within(in, depth - 1));
  }
  std::vector<Member> members(in.count());
  for (Member& member : members) {
    member.name = in.text();
    member.type = read_type_within(in, depth - 1);
  }
  return struct_type(std::move(members));
}

}  // namespace

Type Type::element() const { return shape->members[0].type; }

Type Type::member_type(size_t index) const { return shape->members[index].type; }

std::span<const Member> Type::members() const { return shape->members; }

std::optional<size_t> Type::find_member(std::string_view name) const {
  const auto found = shape->places.find(name);
  return found == shape->places.end() ? std::nullopt : std::optional(found->second);
}

size_t Type::depth() const {
  if (shape == nullptr) return 0;
  return kind == TypeKind::Map ? shape->depth - 1 : shape->depth;
}

bool Type::holds(TypeKind wanted) const {
  return kind == wanted || (shape != nullptr && (shape->kinds & bit_of(wanted)) != 0);
}

Type list_type(Type element) { return intern(TypeKind::List, {{"", element}}); }

Type map_type(Type key, Type value) {
  return intern(TypeKind::Map, {{"", struct_type({{"key", key}, {"value", value}})}});
}

Type struct_type(std::vector<Member> members) {
  return intern(TypeKind::Struct, std::move(members));
}

std::optional<std::string> fault_of_type(Type type) {
  if (type.depth() > kMaxNesting) {
    return fmt::format("it nests deeper than the limit of {} levels", kMaxNesting);
  }
  if (type.shape != nullptr && type.shape->parts > kMaxTypeParts) {
    return fmt::format("its type has more than the limit of {} parts", kMaxTypeParts);
  }
  return std::nullopt;
}

std::optional<Type> common_number(Type a, Type b) {
  if (!a.is_number() || !b.is_number()) return std::nullopt;
  return a.is_exact() && b.is_exact() ? decimal_type(std::max(a.scale, b.scale)) : kFloat;
}

std::optional<Type> common_struct(Type a, Type b, std::optional<Type> (*common)(Type, Type)) {
  std::vector<Member> members(a.members().begin(), a.members().end());
  for (const Member& member : b.members()) {
    const std::optional<size_t> index = a.find_member(member.name);
    const std::optional<Type> type =
        index ? common(a.member_type(*index), member.type) : member.type;
    if (!type) return std::nullopt;
    (index ? members[*index] : members.emplace_back(member)).type = *type;
  }
  const Type both = struct_type(std::move(members));
  return fault_of_type(both) ? std::nullopt : std::optional(both);
}

bool number_widens(Type from, Type to) {
  return from.is_exact() &&
         (to == kFloat || (to.kind == TypeKind::Decimal && from.scale <= to.scale));
}

std::string type_name(Type type) {
  switch (type.kind) {
    case TypeKind::Decimal:
      return fmt::format("decimal({})", type.scale);
    case TypeKind::List:
      return fmt::format("list({})", type_name(type.element()));
    case TypeKind::Map:
      return fmt::format("map({}, {})", type_name(type.key()), type_name(type.value()));
    case TypeKind::Struct: {
      std::vector<std::string> members;
      for (const Member& member : type.members()) {
        members.push_back(member_name(member.name) + ": " + type_name(member.type));
      }
      return fmt::format("{{{}}}", fmt::join(members, ", "));
    }
    default:
      constexpr std::array kNames{"null",   "bool", "int",      "float", "decimal",
                                  "string", "time", "duration", "bytes", "json"};
      return kNames.at(static_cast<size_t>(type.kind));
  }
}

std::string a_type(Type type) {
  if (type == Type{} || type == kBytes || type == kJson) return type_name(type);
  if (type.kind == TypeKind::Struct) return "a struct " + type_name(type);
  return (type == kInt ? "an " : "a ") + type_name(type);
}

int32_t shape_number(Type type) { return type.shape->number; }

std::optional<Type> type_with_shape(TypeKind kind, int32_t number) {
  Shapes& shapes = all_shapes();
  const std::scoped_lock lock(shapes.mutex);
  if (number < 1 || number > std::ssize(shapes.types)) return std::nullopt;
  const Type type = shapes.types[number - 1];
  return type.kind == kind ? std::optional(type) : std::nullopt;
}

void write_type(ByteWriter& out, Type type) {
  out.raw(&type.kind, 1).raw(&type.scale, 1);
  if (type.kind == TypeKind::List) {
    write_type(out, type.element());
  } else if (type.kind == TypeKind::Map) {
    for (const Member& member : type.element().members()) write_type(out, member.type);
  } else if (type.kind == TypeKind::Struct) {
    out.count(type.members().size());
    for (const Member& member : type.members()) write_type(out.text(member.name), member.type);
  }
}

Type read_type(ByteReader& in) { return read_type_within(in, kMaxNesting); }

}  // namespace flowjit
