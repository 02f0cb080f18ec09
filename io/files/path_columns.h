#pragma once

#include <span>
#include <vector>

#include "io/files/listing.h"
#include "io/inference/field.h"

namespace flowjit::io {

// As a number is read: in `month=03` the zero only pads one, while `zip=01234` is a code.
std::string_view without_padding(std::string_view value);

// The columns that the `name=value` folders of `files` make, with the types that are declared, or
// else those that all their values show.
std::vector<Field> path_fields(std::span<const ListedFile> files, const SourceSpec& spec);

}  // namespace flowjit::io
