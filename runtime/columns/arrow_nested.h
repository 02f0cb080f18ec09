#pragma once

#include <span>

#include "runtime/columns/arrow_export.h"

// Within flowjit a nested column is packed: it is binary, and its values are as in parts.h. These
// turn such columns of an exported schema or batch, in place, into Arrow's own lists, maps and
// structs. `types` are those of all the columns.
namespace flowjit {

void unpack_schema(ArrowSchema& schema, const Zone& zone);
void unpack_batch(std::span<const Type> types, ArrowArray& rows);

}  // namespace flowjit
