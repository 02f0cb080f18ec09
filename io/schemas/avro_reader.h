#pragma once

#include <memory>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

std::unique_ptr<Schema> parse_avro(const SchemaSource& source);

}  // namespace flowjit::io::schemas
