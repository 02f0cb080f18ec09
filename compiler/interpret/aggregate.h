#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/interpret/evaluate.h"

namespace flowjit::interpret {

// What a row brings to a stage's aggregates: each one's arguments, or nothing if it skips the row.
struct Contribution {
  int64_t time = 0;
  std::vector<std::optional<std::vector<Value>>> arguments;
};

Contribution contribution_of(std::span<const plan::Aggregate> aggregates, const Row& row);

// Works out each aggregate from scratch, over `rows` in arrival order. All but counts are null
// unless they take `min_rows` values.
std::vector<Value> aggregate_all(std::span<const plan::Aggregate> aggregates,
                                 std::span<const Contribution* const> rows, int64_t min_rows = 1);

// The value of a trigger's state in the session that those with `values` merge into.
Value merge_state(const plan::StateVariable& variable, std::span<const Value> values, Span span);

}  // namespace flowjit::interpret
