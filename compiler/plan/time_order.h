#pragma once

#include "compiler/plan/properties.h"
#include "compiler/plan/traverse.h"

// Single answers from properties_of, for a caller that has no other use for it.
namespace flowjit::plan {

inline RowOrder order_of(const Plan& plan, Edge edge) {
  return edge.port == Port::Main ? properties_of(plan)[index_of(plan, edge.stage)].order
                                 : RowOrder();
}

inline const Stage* time_stage_of(const Plan& plan, Edge edge) {
  const std::optional<size_t> position = order_of(plan, edge).time_stage;
  return position ? &plan.stages[*position] : nullptr;
}

inline bool is_in_time_order(const Plan& plan, Edge edge) { return order_of(plan, edge).is_sorted; }

inline bool answers_early(const Plan& plan, const Stage& stage) {
  return properties_of(plan)[index_of(plan, stage.id)].answers_early;
}

}  // namespace flowjit::plan
