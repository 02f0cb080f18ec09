#pragma once

#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// If any of the operator's accumulators is to be worked out from the rows that it restores.
void define_rebuild_hook(Unit& unit, const operators::EntrySpec& op);

}  // namespace flowjit::codegen
