#pragma once

#include "compiler/plan/expr.h"

namespace flowjit::lower {

// Whether it compares one value with so many literals that a hash table is quicker, as a long
// `x in (...)` does. It is then an `or` of `x == literal`, with no null among the literals.
bool is_set_test(const plan::Expr& expr);

}  // namespace flowjit::lower
