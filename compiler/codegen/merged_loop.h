#pragma once

#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// The loop of Engine::push_merged, for the plan's `merged_inputs`.
void write_merged_loop(Unit& unit, ir::Function& code, bool has_nulls);

}  // namespace flowjit::codegen
