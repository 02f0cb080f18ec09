#include "compiler/lower/set_test.h"

#include <algorithm>

namespace flowjit::lower {

bool is_set_test(const plan::Expr& expr) {
  using plan::ExprKind;
  constexpr size_t kLeastMembers = 16;
  if (expr.kind != ExprKind::Or || expr.arguments.size() < kLeastMembers) return false;
  return std::ranges::all_of(expr.arguments, [&](const plan::ExprPtr& test) {
    if (test->kind != ExprKind::Call || test->call->function != Function::Equal) return false;
    const plan::Expr& value = *test->arguments[0];
    const plan::Expr& member = *test->arguments[1];
    const plan::Expr& first = *expr.arguments[0]->arguments[0];
    const bool is_the_same =
        &value == &first ||
        (value.kind == ExprKind::Column && first.kind == value.kind && first.index == value.index);
    // Equal floats may differ in their bits.
    return is_the_same && member.kind == ExprKind::Literal && !member.literal.is_null() &&
           member.type == value.type && value.type != kFloat && value.type != kBool &&
           value.type.kind < TypeKind::Bytes;
  });
}

}  // namespace flowjit::lower
