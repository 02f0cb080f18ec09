#pragma once

#include <memory>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

// It gives the types alone: messages are not validated.
std::unique_ptr<Schema> parse_json_schema(const SchemaSource& source);

}  // namespace flowjit::io::schemas
