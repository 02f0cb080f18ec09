#pragma once

#include <string>

#include "compiler/plan/plan.h"

namespace flowjit::optimize {

// The query may read `a` and `b` (ts, k, x, f, s) and the table `t` (k, v). Throws if it is wrong.
plan::Plan plan_of(const std::string& query);

// Everything that the interpreter does on fixed rows, in order: rows, bad rows, late rows and the
// error that stops it. The rows have nulls, disorder, and values that overflow or do not parse.
std::string behaviour(const plan::Plan& plan);

}  // namespace flowjit::optimize
