#pragma once

#include <span>

#include "compiler/plan/plan.h"
#include "include/flowjit/arrow.h"

namespace flowjit::embed {

ArrowSchema export_schema(std::span<const plan::Column> columns, const Zone& zone);
// Without a copy.
ArrowArray export_batch(std::span<const plan::Column> columns, const OwnedBatch& batch);

}  // namespace flowjit::embed
