#pragma once

#include <optional>
#include <span>
#include <vector>

#include "io/columnar/cells.h"
#include "io/inference/field.h"

// How the columns of an input's files make those of the input.
namespace flowjit::io::columnar {

// The type that holds the values of both, if there is one.
std::optional<Type> wider_of(Type a, Type b);

// For each of `fields`, the column that has its name, if any.
std::vector<std::optional<size_t>> match_columns(std::span<const Field> fields,
                                                 std::span<const FileColumn> columns);

// Adds the columns that `fields` lack, and widens the others where it can.
void add_columns(std::vector<Field>& fields, std::span<const FileColumn> columns);

// Throws unless the engine can take the column of the file `name` as a `type`.
void expect_readable(const FileColumn& column, Type type, const std::string& name,
                     const SourceSpec& spec);

}  // namespace flowjit::io::columnar
