#pragma once

#include <optional>
#include <string>

#include "base/calendar.h"
#include "base/type.h"
#include "io/job/library.h"
#include "io/source.h"

// The public API's values and types, as text and numbers.
namespace flowjit::job {

Type base_type(flowjit_type type);
inline std::string type_text(flowjit_type type) { return type_name(base_type(type)); }
// As in CSV, but never quoted. A null is empty.
std::string value_text(const flowjit_value& value, const Zone& zone);
// Nothing for a null or a blob. A duration counts seconds, and a time microseconds.
std::optional<double> value_number(const flowjit_value& value);
// Nothing unless all of `text` is a value of this type. A string refers to `text`.
std::optional<flowjit_value> parse_value(std::string_view text, flowjit_type type,
                                         const Zone& zone);
// The zone of a query that has been parsed.
Zone zone_named(const char* name);
// With its precision.
Zone zone_of(const Program& program);

std::vector<io::Column> declared_columns(const flowjit_input& input);

}  // namespace flowjit::job
