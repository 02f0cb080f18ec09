#pragma once

#include <cstddef>

#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// Writes an operators::Loop: it reads each row of a batch and takes it through the input's stages.
void define_loop(Unit& unit, size_t input, operators::LoopKind kind);

}  // namespace flowjit::codegen
