#pragma once

#include <optional>

#include "compiler/plan/plan.h"

// What is known, from the stages before an edge, about the times of its rows.
namespace flowjit::plan {

// The one Time stage that gave the rows their time, unless a window or the like made them anew.
const Stage* time_stage_of(const Plan& plan, Edge edge);

// Whether no row has an earlier time than one before it.
bool is_in_time_order(const Plan& plan, Edge edge);

// Whether a `lag` lets the rows come out of order, and no stage has put them in any order since.
bool is_disordered_by_lag(const Plan& plan, Edge edge);

// A Time stage whose rows get to an edge as soon as they pass it, or never.
struct PromptSource {
  StageId time_stage = 0;
  // They pass a Reorder, which would hold them if the watermark trailed them.
  bool needs_own_watermark = false;
};
std::optional<PromptSource> prompt_source_of(const Plan& plan, Edge edge);

// Whether the stage is a join that gives a left row as soon as both sides are past its range,
// rather than when its own watermark, the lesser of theirs, has reached the row.
bool answers_early(const Plan& plan, const Stage& stage);

}  // namespace flowjit::plan
