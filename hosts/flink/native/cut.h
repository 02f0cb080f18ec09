#pragma once

#include <vector>

#include "compiler/check/query.h"
#include "compiler/partition/partition.h"

namespace flowjit::flink {

using partition::Part;
using partition::PartInput;

// The parts of a plan, each of which runs as one Flink operator. Throws for what Flink cannot run.
std::vector<Part> cut(const Query& query, const plan::Plan& whole, bool keyed_inputs);

}  // namespace flowjit::flink
