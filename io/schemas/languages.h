#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

// Throws BadSchema, or an Error if the Protobuf module cannot be loaded.
std::unique_ptr<Schema> parse_schema(const SchemaSource& source);

// Each has the remedy: for a bad row, and for an error.
std::string unreadable_schema(std::string_view id, const BadSchema& why);
std::string unreadable_file(const std::string& path, const BadSchema& why);

std::optional<Language> language_of_path(const std::string& path);
// Its imports are looked for from its folder, and then from each one above.
SchemaSource read_schema_file(const std::string& path, Language language);

}  // namespace flowjit::io::schemas
