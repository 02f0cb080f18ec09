#pragma once

#include <cstddef>

#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// Writes a stages::Loop: it reads each row of a batch and takes it through the input's stages.
void define_loop(Unit& unit, size_t input, stages::LoopKind kind, stages::NullColumns fitted);

}  // namespace flowjit::codegen
