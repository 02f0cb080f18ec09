#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/interpret/evaluate.h"

namespace flowjit::interpret {

// What a row brings to a stage's aggregates.
struct Contribution {
  struct Part {
    bool is_filtered = false;
    std::optional<std::vector<Value>> arguments;  // Nothing if the aggregate skips the row.
    std::vector<Value> rounding_errors;
  };

  int64_t time = 0;
  std::vector<Part> parts;  // One for each aggregate.
};

Contribution::Part part_of(const plan::Aggregate& aggregate, const Scope& scope);
Contribution contribution_of(std::span<const plan::Aggregate> aggregates, const Row& row);

// Works out each aggregate from scratch, over `rows` in arrival order. All but counts are null
// unless they take a value, and `min_rows` rows either give them one or are filtered.
std::vector<Value> aggregate_all(std::span<const plan::Aggregate> aggregates,
                                 std::span<const Contribution* const> rows, int64_t min_rows = 1);

// The value of a trigger's state in the session that those with `values` merge into.
Value merge_state(const plan::StateVariable& variable, std::span<const Value> values, Span span);

}  // namespace flowjit::interpret
