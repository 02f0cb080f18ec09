#pragma once

#include <span>

#include "compiler/codegen/batch_reader.h"

namespace flowjit::codegen {

// Takes eight rows at once through the `stages` after the source, and then those that are left one
// by one through the others. It stops before a group in which anything rare would happen, such as a
// failure or a row out of order, and the row loop takes that.
void write_wide_loop(const Site& source, const BatchReader& batch, std::span<const size_t> stages);

}  // namespace flowjit::codegen
