#pragma once

#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// The loop of a shard: it takes the records that earlier fragments have given.
void write_fragment_loop(Unit& unit, ir::Function& code, size_t fragment, bool has_nulls,
                         bool fetches);

// The address of a signal's value.
ir::Value series_at(const Site& site, size_t signal, ir::Value step);

}  // namespace flowjit::codegen
