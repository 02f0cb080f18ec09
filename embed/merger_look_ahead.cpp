// How Merger lets joins answer before the rows that they wait for have had their turn.
//
// With right rows at 0 and 9 and left rows at 1 and 5, the row at 9 must wait for the left side's
// next one. But it will move the right watermark to just before 9, so both left rows can be given
// now. No row is taken until every input's next one is known, so what a join has been told at each
// row does not depend on how pushes interleave.

#include <algorithm>

#include "embed/merger.h"

namespace flowjit::embed {

void Merger::find_early_joins() {
  const plan::Plan& plan = program_.plan();
  for (size_t position = 0; position < plan.stages.size(); ++position) {
    const plan::StageProperties& join = program_.properties()[position];
    if (!join.answers_early) continue;
    const plan::RowOrder& right = join.input_order[1];
    const StageId time_stage = plan.stages[right.time_stage.value()].id;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const Input& input = inputs_[index];
      if (input.order != Order::Time || input.time_stage != time_stage) continue;
      if (settings_.outlives_bad_rows && plan::may_be_rejected(plan, index, input.time_stage))
        continue;
      // Sorted rows have passed a Reorder, which would hold them if the watermark trailed them.
      early_joins_.push_back({plan.stages[position].id, index, right.is_sorted});
    }
  }
}

// The input whose turn it is moves its watermark itself.
void Merger::look_ahead(const Lane* going) {
  for (EarlyJoin& early : early_joins_) {
    const Input& input = inputs_[early.input];
    if (going != nullptr && going->input == early.input) continue;
    int64_t next = kBeforeAll;
    if (!input.is_partitioned()) {
      if (input.lanes[0].ready) next = input.lanes[0].bound;
    } else if (!early.needs_own_watermark &&
               std::ranges::none_of(input.lanes, [](const Lane& lane) {
                 return !lane.ready && lane.bound != kAfterAll;
               })) {
      next = least_reach(input, nullptr);
    }
    if (next <= early.next_time || next == kAfterAll) continue;
    early.next_time = next;
    const Int128 watermark = std::max<Int128>(Int128{next} - input.lag - 1, kBeforeAll);
    engine_.look_ahead(early.join, static_cast<int64_t>(watermark));
  }
}

}  // namespace flowjit::embed
