#pragma once

#include <functional>
#include <optional>
#include <span>

#include "compiler/codegen/row.h"

namespace flowjit::codegen {

// Where an expression stands. With no row, or one without an origin, a failure stops the run.
struct Scope {
  Site site;
  const Row* row = nullptr;
  // Gives all but literals, calls, logic and what the row holds.
  std::function<Scalar(const plan::Expr&)> leaf;
  bool stops_run = false;  // A failure does, although it names the row.
  // May give a call's value without the whole of its first argument.
  std::function<std::optional<Scalar>(const plan::Expr&)> in_place;
};

Scalar evaluate(const Scope& scope, const plan::Expr& expr);
// In wide code, for the expressions that one row would branch on, and tests of texts.
std::optional<Scalar> evaluate_without_branches(const Scope& scope, const plan::Expr& expr);
// Of an expression for which lower::is_set_test holds.
Scalar evaluate_set_test(const Scope& scope, const plan::Expr& test);
// In wide code: only in these lanes can it fail, or need a kernel.
Scalar evaluate_in(const Scope& scope, ir::Value lanes, const plan::Expr& expr);
// Defines the columns in `row`, which is the scope's.
void define(const Scope& scope, std::span<const plan::Definition> definitions, Row& row);

// If `condition` holds, the scope's row is bad or the run stops. `cause` must outlive the code.
void reject_if(const Scope& scope, ir::Value condition, const Span& span, const char* cause);

// A call done inline. If `hard` holds, the value is not right and the kernel must decide.
struct InlineCall {
  Scalar result;
  ir::Value hard;
};
// Its result's null mark leaves out those of the arguments.
std::optional<InlineCall> inline_call(const Call& call, std::span<const Scalar> arguments);

ir::Value lies_in(TimeRange range, ir::Value time);
ir::Value fits_decimal(ir::Value digits);
// Rounded down. The divisor is positive.
ir::Value floor_divide(ir::Value a, ir::Value b);

}  // namespace flowjit::codegen
