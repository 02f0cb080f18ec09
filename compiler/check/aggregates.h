#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/expressions.h"

namespace flowjit::check {

bool is_built_in_aggregate(const syntax::Expr& call);
// With the standard library's.
std::vector<std::string> aggregate_names();

// How a stage gives rows to its aggregates.
struct AggregateUse {
  bool is_in_order = true;   // By time.
  bool slides = false;       // Rows leave again, one by one.
  bool has_own_row = false;  // Each result is for the last of the rows.
  bool includes_own_row = false;
};

// Adds the aggregate that `call` names to a stage's, and gives its value. `rows` is the scope of
// its arguments.
Typed add_aggregate(const syntax::Expr& call, Scope& rows, std::vector<plan::Aggregate>& aggregates,
                    AggregateUse use = {});

}  // namespace flowjit::check
