#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/expressions.h"

namespace flowjit::check {

bool is_built_in_aggregate(const syntax::Expr& call);
// With the standard library's.
std::vector<std::string> aggregate_names();

// Adds the aggregate that `call` names to a stage's, and gives its value. `rows` is the scope of
// its arguments.
Typed add_aggregate(const syntax::Expr& call, Scope& rows,
                    std::vector<plan::Aggregate>& aggregates);

}  // namespace flowjit::check
