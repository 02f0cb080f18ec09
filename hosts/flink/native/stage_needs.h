#pragma once

#include <optional>
#include <vector>

#include "compiler/check/query.h"
#include "embed/timing.h"

// What each kind of stage asks of a cluster.
namespace flowjit::flink {

using Keys = std::vector<plan::ColumnId>;

// The columns by which its state can be split; for a join, the left ones. Nothing if it has no
// state.
std::optional<Keys> keys_of(const plan::Stage& stage, const plan::Plan& plan);
Keys right_keys_of(const plan::Stage& stage);

bool waits_for_end(const plan::Stage& stage);
// Whether `flushed()` can be true of rows that it makes.
bool may_flush(const plan::Stage& stage);

void refuse_if_unfit(const Query& query, const plan::Stage& stage, const embed::Timing& timing);
// For a stage whose rows may have lost that mark in a shuffle.
void refuse_if_reads_flushed(const Query& query, const plan::Stage& stage);

}  // namespace flowjit::flink
