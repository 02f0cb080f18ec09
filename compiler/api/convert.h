#pragma once

#include <optional>
#include <string>

#include "runtime/value.h"

// Takes hosts' values to the types of a program's columns.
namespace flowjit::api {

// Whether any value but null could convert.
bool can_convert(Type from, Type to);

// Whether the type can hold it: times lie in the years 1 to 9999, and decimals have 38 digits.
bool in_range(Type type, const Datum& datum);

// Nothing if digits would be lost, text does not parse, or the value is out of range. A text result
// may borrow `scratch`.
std::optional<Datum> convert(Type from, const Datum& datum, Type to, const Zone& zone,
                             std::string& scratch);

// Why `convert` gave nothing, and what would accept the value.
std::string explain_misfit(const std::string& input, const std::string& column, Type from,
                           const Datum& datum, Type to, const Zone& zone);

}  // namespace flowjit::api
