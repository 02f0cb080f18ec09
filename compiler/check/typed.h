#pragma once

#include <cstdint>

#include "compiler/plan/expr.h"

namespace flowjit::check {

// A checked expression. Without `expr` it is unknown, after an error or for want of a schema, and
// then nothing made from it is an error. Constants are always literals, and so is the type Null.
struct Typed {
  plan::ExprPtr expr;
  Span span;
  uint32_t size = 1;  // In nodes, counting a shared one each time.
  uint32_t depth = 1;
  plan::ExprPtr exact;    // A float that was written as a literal, as a decimal.
  int64_t months = 0;     // Of a duration written in `mo` or `y`, whose `expr` means nothing.
  Type* blank = nullptr;  // If it is an input column with no type yet, where to put one.

  bool known() const { return expr != nullptr; }
  Type type() const { return known() ? expr->type : Type{}; }
  bool is(TypeKind kind) const { return known() && expr->type.kind == kind; }
  bool is_number() const { return type().is_number(); }
  bool is_constant() const { return known() && expr->kind == plan::ExprKind::Literal; }
  Datum datum() const { return expr->literal.datum(); }
};

}  // namespace flowjit::check
