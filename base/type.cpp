#include "base/type.h"

#include <array>

namespace flowjit {

std::string type_name(Type type) {
  if (type.kind == TypeKind::Decimal) return "decimal(" + std::to_string(type.scale) + ")";
  constexpr std::array kNames{"null",    "bool",   "int",  "float",
                              "decimal", "string", "time", "duration"};
  return kNames.at(static_cast<size_t>(type.kind));
}

}  // namespace flowjit
