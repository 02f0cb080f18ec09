#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flowjit {

class ByteReader;
class ByteWriter;

using Int128 = __int128;

// Null is the type of a bare `null` and of a column that has shown no value yet. The checker
// resolves it: a plan has it only inside a nested type, such as that of `[]`.
enum class TypeKind : uint8_t {
  Null,
  Bool,
  Int,
  Float,
  Decimal,
  String,
  Time,
  Duration,
  Bytes,
  Json,  // Held as its text, which is sound and not `null`.
  List,
  Map,
  Struct,
};

struct Member;

struct Type {
  TypeKind kind = TypeKind::Null;
  uint8_t scale = 0;  // Of a decimal.
  // Of a nested type. Equal types share it, and it lasts as long as the process.
  const struct TypeShape* shape = nullptr;

  friend bool operator==(Type, Type) = default;

  bool is_exact() const { return kind == TypeKind::Int || kind == TypeKind::Decimal; }
  bool is_number() const { return is_exact() || kind == TypeKind::Float; }
  bool is_nested() const { return kind >= TypeKind::List; }
  // Whether a value is a run of bytes, which is stored and moved as a string is.
  bool is_blob() const { return kind == TypeKind::String || kind >= TypeKind::Bytes; }
  // Whether values are ordered by their parts, and not by their bytes.
  bool has_parts() const { return kind >= TypeKind::Json; }
  // For a switch on how values are held: String for any blob.
  TypeKind held_as() const { return is_blob() ? TypeKind::String : kind; }
  // Of a list; a map is a list of entries, `{key, value}`.
  Type element() const;
  // Of a map.
  Type key() const { return element().member_type(0); }
  Type value() const { return element().member_type(1); }
  // Of a struct.
  Type member_type(size_t index) const;
  std::span<const Member> members() const;
  std::optional<size_t> find_member(std::string_view name) const;
  // How many nested types lie inside each other: 0 for a scalar.
  size_t depth() const;
  // Whether it is of this kind, or has such a part at any depth.
  bool holds(TypeKind wanted) const;
};

struct Member {
  std::string name;
  Type type;

  friend bool operator==(const Member&, const Member&) = default;
};

inline constexpr Type kBool{TypeKind::Bool};
inline constexpr Type kInt{TypeKind::Int};
inline constexpr Type kFloat{TypeKind::Float};
inline constexpr Type kString{TypeKind::String};
inline constexpr Type kTime{TypeKind::Time};
inline constexpr Type kDuration{TypeKind::Duration};
inline constexpr Type kBytes{TypeKind::Bytes};
inline constexpr Type kJson{TypeKind::Json};
constexpr Type decimal_type(int scale) { return {TypeKind::Decimal, static_cast<uint8_t>(scale)}; }

inline constexpr int kDecimalDigits = 38;

// Whoever makes a type from input refuses one that is deeper, or has more parts in all.
inline constexpr size_t kMaxNesting = 32;
inline constexpr size_t kMaxTypeParts = 10'000;

Type list_type(Type element);
Type map_type(Type key, Type value);
Type struct_type(std::vector<Member> members);
// Why it is past those limits, as a clause, if it is.
std::optional<std::string> fault_of_type(Type type);

// What holds the values of two different types of numbers.
std::optional<Type> common_number(Type a, Type b);
// The members of both, where those of one name have their `common` type.
std::optional<Type> common_struct(Type a, Type b, std::optional<Type> (*common)(Type, Type));
// Whether an int or a decimal is read as a float, or as a decimal of at least its scale.
bool number_widens(Type from, Type to);

// As a query spells it: "int", "decimal(2)", "list({sku: string, qty: int})".
std::string type_name(Type type);
// "an int"
std::string a_type(Type type);

// Numbers the nested types of a process, for the C interface.
int32_t shape_number(Type type);
std::optional<Type> type_with_shape(TypeKind kind, int32_t number);

// The kind and the scale as a byte each, and then a nested type's parts.
void write_type(ByteWriter& out, Type type);
Type read_type(ByteReader& in);

// The watermark before the first row, and after the end of input.
inline constexpr int64_t kBeforeAll = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kAfterAll = std::numeric_limits<int64_t>::max();

}  // namespace flowjit
