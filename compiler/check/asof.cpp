#include "compiler/check/asof.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "compiler/check/build.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;

bool is_call(const plan::Expr& expr, Function function) {
  return expr.call && expr.call->function == function;
}

bool is_comparison(const plan::Expr& expr) {
  return expr.call && expr.call->function >= Function::Equal &&
         expr.call->function <= Function::GreaterEqual;
}

bool is_widening(const plan::Expr& expr) {
  if (!is_call(expr, Function::Convert)) return false;
  const Type from = expr.arguments[0]->type;
  return from.is_number() &&
         (expr.type == kFloat ||
          (expr.type.kind == TypeKind::Decimal && from != kFloat && expr.type.scale >= from.scale));
}

Function negated(Function relation) {
  switch (relation) {
    case Function::Less:
      return Function::GreaterEqual;
    case Function::LessEqual:
      return Function::Greater;
    case Function::Greater:
      return Function::LessEqual;
    case Function::GreaterEqual:
      return Function::Less;
    default:
      return relation == Function::Equal ? Function::NotEqual : Function::Equal;
  }
}

std::optional<Int128> whole_value(const plan::Expr& literal) {
  const Datum value = literal.literal.datum();
  if (value.null || literal.type == kString) return std::nullopt;
  if (literal.type == kFloat) {
    if (!(std::abs(value.real) < 0x1p63) || value.real != std::floor(value.real)) return {};
    return static_cast<int64_t>(value.real);
  }
  if (literal.type.kind != TypeKind::Decimal) return value.integer;
  const Int128 one = kPowersOfTen.at(literal.type.scale);
  const auto whole = static_cast<int64_t>(value.decimal / one);
  return whole == value.decimal / one && value.decimal % one == 0 ? std::optional<Int128>(whole)
                                                                  : std::nullopt;
}

bool is_positive_constant(const plan::Expr& expr) {
  if (expr.kind != ExprKind::Literal || expr.literal.is_null()) return false;
  const Datum value = expr.literal.datum();
  if (expr.type == kFloat) return value.real > 0 && std::isfinite(value.real);
  return expr.type.kind == TypeKind::Decimal ? value.decimal > 0 : value.integer > 0;
}

void raise_to(int64_t& least, Int128 bound) {
  least = static_cast<int64_t>(std::clamp<Int128>(bound, least, kAfterAll));
}

}  // namespace

// left * the left time + right * the right time + constant
struct AsofAnalysis::Sum {
  int64_t left = 0;
  int64_t right = 0;
  Int128 constant = 0;

  Sum plus(const Sum& other, int sign) const {
    return {left + sign * other.left, right + sign * other.right, constant + sign * other.constant};
  }
  // Whether it is a constant plus or minus the distance.
  bool is_of_distance() const { return std::abs(left) == 1 && right == -left; }
};

bool AsofAnalysis::is_right(const plan::Expr& expr) const {
  return expr.kind == ExprKind::Column && expr.index >= times_.first_right_column;
}

bool AsofAnalysis::add(const plan::ExprPtr& condition) {
  if (condition->kind == ExprKind::And) {
    bool settled = true;
    for (const plan::ExprPtr& part : condition->arguments) settled &= add(part);
    return settled;
  }
  bool reads_left = false;
  bool reads_right = false;
  bool reads_others = false;
  plan::for_each_node(*condition, [&](const plan::Expr& node) {
    const bool is_column = node.kind == ExprKind::Column;
    const bool is_flushed = node.kind == ExprKind::Flushed;  // Of either row.
    reads_left |= is_flushed || node.kind == ExprKind::RowTime || (is_column && !is_right(node));
    reads_right |= is_flushed || is_right(node);
    reads_others |= is_flushed || (is_column && !times_.columns.contains(node.index));
  });
  if (!reads_right) return true;
  if (!reads_left) {
    right_conditions.push_back(condition);
    return true;
  }
  reads_more_than_times |= reads_others;
  const bool is_negated = is_call(*condition, Function::Not);
  const plan::Expr& test = is_negated ? *condition->arguments[0] : *condition;
  if (reads_others || !is_comparison(test)) return false;
  const Function relation = is_negated ? negated(test.call->function) : test.call->function;
  const plan::Expr& a = *test.arguments[0];
  const plan::Expr& b = *test.arguments[1];
  if (bound_distance(relation, a, b)) return true;

  // `quote.t >= floor(t, 1d)` only gets truer as the right time grows, so the latest row decides.
  const std::optional<int> first = trend(a);
  const std::optional<int> second = trend(b);
  if (!first || !second || relation == Function::Equal || relation == Function::NotEqual) {
    return false;
  }
  const int sign = relation == Function::Greater || relation == Function::GreaterEqual ? 1 : -1;
  return sign * *first >= 0 && sign * *second <= 0;
}

// `quote.t <= t - 5s` is read as "distance >= 5s". A greatest distance needs nothing, since the
// latest row is the nearest.
bool AsofAnalysis::bound_distance(Function relation, const plan::Expr& a, const plan::Expr& b) {
  const std::optional<Sum> first = as_sum(a);
  const std::optional<Sum> second = as_sum(b);
  if (!first || !second) return false;
  const Sum difference = first->plus(*second, -1);
  if (!difference.is_of_distance()) return false;
  if (difference.left < 0) relation = mirrored(relation);
  const Int128 bound = -difference.constant * difference.left;
  if (relation == Function::Less || relation == Function::LessEqual || bound < 0) return true;
  if (relation == Function::NotEqual && bound > 0) return false;

  const int strict = relation == Function::Greater || relation == Function::NotEqual ? 1 : 0;
  if (!a.type.is_number() || bound == 0) {
    raise_to(least_distance, bound + strict);
    return true;
  }
  if (!times_.has_one_unit || (strict != 0 && (a.type != kInt || b.type != kInt))) return false;
  raise_to(least_units, bound + strict);
  return true;
}

std::optional<AsofAnalysis::Sum> AsofAnalysis::as_sum(const plan::Expr& expr) const {
  if (expr.kind == ExprKind::RowTime) return Sum{sign_, 0};
  if (expr.kind == ExprKind::Column) {
    const int64_t ahead = times_.columns.at(expr.index);
    return is_right(expr) ? Sum{0, sign_, ahead} : Sum{sign_, 0, ahead};
  }
  if (expr.kind == ExprKind::Literal) {
    const std::optional<Int128> value = whole_value(expr);
    return value ? std::optional(Sum{0, 0, *value}) : std::nullopt;
  }
  if (!expr.call || expr.arguments.empty()) return std::nullopt;
  const std::optional<Sum> first = as_sum(*expr.arguments[0]);
  if (!first || is_widening(expr)) return first;
  if (is_call(expr, Function::Negate)) return Sum().plus(*first, -1);
  // The distance is never negative.
  if (is_call(expr, Function::Abs) && first->is_of_distance() && first->constant == 0) {
    return Sum{1, -1};
  }
  if (!is_call(expr, Function::Add) && !is_call(expr, Function::Subtract)) return std::nullopt;
  const std::optional<Sum> second = as_sum(*expr.arguments[1]);
  if (!second) return std::nullopt;
  return first->plus(*second, is_call(expr, Function::Add) ? 1 : -1);
}

// 1 if the value never falls as the right time grows, -1 if it never rises, and 0 if it stays.
std::optional<int> AsofAnalysis::trend(const plan::Expr& expr) const {
  if (!plan::any_node(expr, [&](const plan::Expr& node) { return is_right(node); })) return 0;
  if (const std::optional<Sum> sum = as_sum(expr)) {
    return static_cast<int>(std::clamp<int64_t>(sum->right, -1, 1));
  }
  const std::optional<int> first = expr.call ? trend(*expr.arguments[0]) : std::nullopt;
  if (!first || is_widening(expr)) return first;
  switch (expr.call->function) {
    case Function::Add:
    case Function::Subtract: {
      const std::optional<int> second = trend(*expr.arguments[1]);
      if (!second) return std::nullopt;
      const int added = expr.call->function == Function::Add ? *second : -*second;
      if (*first * added < 0) return std::nullopt;
      return *first != 0 ? *first : added;
    }
    case Function::Multiply:
    case Function::Divide:
    case Function::FloorDivide:
    case Function::FloorTime:
    case Function::FloorMonths:
    case Function::PeriodEnd:
    case Function::PeriodEndMonths:
    case Function::FromEpoch:
    case Function::ToEpoch:
      return is_positive_constant(*expr.arguments[1]) ? first : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace flowjit::check
