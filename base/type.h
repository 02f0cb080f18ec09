#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace flowjit {

using Int128 = __int128;

// Null is the type of a bare `null` and of a column that has shown no value yet. The checker
// resolves it: no plan holds it.
enum class TypeKind : uint8_t { Null, Bool, Int, Float, Decimal, String, Time, Duration };

struct Type {
  TypeKind kind = TypeKind::Null;
  uint8_t scale = 0;  // Of a decimal.

  friend bool operator==(Type, Type) = default;
};

inline constexpr Type kBool{TypeKind::Bool};
inline constexpr Type kInt{TypeKind::Int};
inline constexpr Type kFloat{TypeKind::Float};
inline constexpr Type kString{TypeKind::String};
inline constexpr Type kTime{TypeKind::Time};
inline constexpr Type kDuration{TypeKind::Duration};
constexpr Type decimal_type(int scale) { return {TypeKind::Decimal, static_cast<uint8_t>(scale)}; }

inline constexpr int kDecimalDigits = 38;

// As a query spells it: "int", "decimal(2)".
std::string type_name(Type type);

// The watermark before the first row, and after the end of input.
inline constexpr int64_t kBeforeAll = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kAfterAll = std::numeric_limits<int64_t>::max();

}  // namespace flowjit
