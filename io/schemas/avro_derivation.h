#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.h"

namespace flowjit::io::schemas {

// Their names with `_` for all that Avro does not allow, and a number after one that is then taken.
std::vector<std::string> avro_names(std::span<const Member> members);

// A record of fields that may all be null.
std::string avro_schema_for(std::string_view name, std::span<const Member> columns,
                            Precision precision);

}  // namespace flowjit::io::schemas
