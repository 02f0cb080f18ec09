#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/check/build.h"

namespace flowjit::check {
namespace {

constexpr auto kOperators =
    std::to_array<std::pair<std::string_view, Function>>({{"+", Function::Add},
                                                          {"-", Function::Subtract},
                                                          {"*", Function::Multiply},
                                                          {"/", Function::Divide},
                                                          {"//", Function::FloorDivide},
                                                          {"%", Function::Modulo},
                                                          {"==", Function::Equal},
                                                          {"!=", Function::NotEqual},
                                                          {"<", Function::Less},
                                                          {"<=", Function::LessEqual},
                                                          {">", Function::Greater},
                                                          {">=", Function::GreaterEqual}});

struct OperatorUse {
  Context& context;
  std::string_view op;
  Function function;
  Span span;

  bool adds() const { return function == Function::Add || function == Function::Subtract; }
  Typed apply(Type result, const Typed& left, const Typed& right) const {
    return call(context, function, result, span, {left, right});
  }

  // The likeliest type of an operand that has none, going by the other.
  Type guess(const Typed& other, bool on_left) const {
    if (other.is(TypeKind::Time)) return function == Function::Subtract ? kTime : kDuration;
    if (other.is(TypeKind::Duration) && adds()) return on_left ? kTime : kDuration;
    if (other.is(TypeKind::Duration) && on_left && function == Function::Divide) return kDuration;
    return kFloat;
  }

  Typed mismatch(const Typed& left, const Typed& right) const {
    std::string hint;
    if (left.is(TypeKind::String) || right.is(TypeKind::String)) {
      hint = left.type() == right.type() && function == Function::Add
                 ? R"(join text with an f-string: f"{a}{b}")"
                 : "convert the text with `int`, `float` or `parse_time`, or declare its column's "
                   "type with `input`";
    } else if (left.is(TypeKind::Bool) || right.is(TypeKind::Bool)) {
      hint = "write `if c then 1 else 0`";
    } else if (left.type().is_nested() || right.type().is_nested()) {
      hint = left.is(TypeKind::List) && right.is(TypeKind::List)
                 ? "join lists with `list_concat`"
                 : "take one of its parts, as in `xs[1]` or `s.name`";
    } else if (adds() && (left.is_number() || right.is_number())) {
      hint = "give the number a unit, as in `5s` or `n * 1s`";
    } else if (function == Function::FloorDivide || function == Function::Modulo) {
      hint = "use `d / 1s` for a duration as a number, and `floor(t, 1h)` for a time";
    }
    return context.error(
        Kind::TypeMismatch, span,
        fmt::format("`{}` cannot take {} and {}", op, a_type(left.type()), a_type(right.type())),
        std::move(hint));
  }

  Typed as_decimal(const Typed& number) const {
    return convert(context, exactly(number), decimal_type(exactly(number).type().scale));
  }

  Typed multiply_decimals(const Typed& left, const Typed& right) const {
    const int scale = left.type().scale + right.type().scale;
    if (scale > kDecimalDigits) {
      return context.error(
          Kind::TypeMismatch, span,
          fmt::format("this product would have {} decimals, and 38 is the most", scale),
          "round a factor with `decimal(x, s)`, or use `float`");
    }
    return apply(decimal_type(scale), as_decimal(left), as_decimal(right));
  }

  Typed on_numbers(const Typed& left, const Typed& right) const {
    const bool on_decimals = (left.is(TypeKind::Decimal) || right.is(TypeKind::Decimal)) &&
                             !exactly(left).is(TypeKind::Float) &&
                             !exactly(right).is(TypeKind::Float);
    if (function == Function::Divide) {
      return on_decimals
                 ? apply(kFloat, as_decimal(left), as_decimal(right))
                 : apply(kFloat, convert(context, left, kFloat), convert(context, right, kFloat));
    }
    if (function == Function::Multiply && on_decimals) {
      return multiply_decimals(exactly(left), exactly(right));
    }
    std::array operands{left, right};
    if (!unify(context, operands, op, span)) return {.span = span};
    Typed result = apply(operands[0].type(), operands[0], operands[1]);
    if (result.is_constant() && result.is(TypeKind::Float))
      result.exact = exact_result(left, right);
    return result;
  }

  // So that `price * (1 + 0.19)` is as exact as `price * 1.19`.
  plan::ExprPtr exact_result(const Typed& left, const Typed& right) const {
    const Typed a = exactly(left);
    const Typed b = exactly(right);
    if (a.is(TypeKind::Float) || b.is(TypeKind::Float) ||
        (!adds() && function != Function::Multiply) ||
        a.type().scale + b.type().scale > kDecimalDigits) {
      return nullptr;
    }
    const Typed result = on_numbers(a, b);
    return result.is_constant() ? result.expr : nullptr;
  }

  Typed on_times(Typed left, Typed right) const {
    if (function == Function::Subtract &&
        (left.is(TypeKind::Time) || right.is(TypeKind::Duration)) && right.is(TypeKind::String) &&
        right.is_constant()) {
      right = convert(context, right, kTime);
    }
    if (adds() && left.is(TypeKind::String) && left.is_constant() &&
        (right.is(TypeKind::Time) || right.is(TypeKind::Duration))) {
      left = convert(context, left, kTime);
    }
    if (!left.known() || !right.known()) return {.span = span};
    const bool commutes = function == Function::Add || function == Function::Multiply;
    const bool swaps = commutes &&
                       right.is(TypeKind::Duration) == (function == Function::Multiply) &&
                       left.is(TypeKind::Duration) == (function == Function::Add);
    const Typed& a = swaps ? right : left;
    const Typed& b = swaps ? left : right;

    if (b.is(TypeKind::Duration) && adds() && (a.is(TypeKind::Time) || a.is(TypeKind::Duration))) {
      return apply(a.type(), a, b);
    }
    if (function == Function::Subtract && a.is(TypeKind::Time) && b.is(TypeKind::Time)) {
      return apply(kDuration, a, b);
    }
    if (a.is(TypeKind::Duration) && b.is(TypeKind::Duration) && function == Function::Divide) {
      return apply(kFloat, a, b);
    }
    if (a.is(TypeKind::Duration) && b.is_number() &&
        (function == Function::Multiply || function == Function::Divide)) {
      return apply(kDuration, a, b.is(TypeKind::Decimal) ? convert(context, b, kFloat) : b);
    }
    return mismatch(left, right);
  }

  Typed arithmetic(Typed left, Typed right) const {
    if (!left.known() && !right.known() && adds() && context.guessed && context.patient)
      return {.span = span};
    context.wish(left, guess(right, true));
    context.wish(right, guess(left, false));
    if (!left.known() || !right.known()) return {.span = span};
    if (left.is(TypeKind::Json)) left = convert(context, left, guess(right, true));
    if (right.is(TypeKind::Json)) right = convert(context, right, guess(left, false));
    if (left.is(TypeKind::Null))
      left = convert(context, left, right.is_number() ? right.type() : guess(right, true));
    if (right.is(TypeKind::Null))
      right = convert(context, right, left.is_number() ? left.type() : guess(left, false));
    return left.is_number() && right.is_number() ? on_numbers(left, right) : on_times(left, right);
  }

  // Rounding an int to a float cannot change how it compares with a number below 2^53.
  static bool needs_exact_comparison(const Typed& exact, const Typed& real) {
    if (exact.is(TypeKind::Decimal)) return exactly(real).is(TypeKind::Float);
    if (!exact.is(TypeKind::Int) || !real.is(TypeKind::Float)) return false;
    constexpr double kExact = 0x1p53;
    return !(exact.is_constant() &&
             std::abs(static_cast<double>(exact.datum().integer)) < kExact) &&
           !(real.is_constant() && std::abs(real.datum().real) < kExact);
  }

  // Where floats cannot tell them apart, their digits do.
  Typed compare_json_with_int(const Typed& left, const Typed& right) const {
    const auto both_as = [&](Type type, Function relation) {
      return call(context, relation, kBool, span,
                  {convert(context, left, type), convert(context, right, type)});
    };
    const std::array choice{both_as(kFloat, Function::Equal), both_as(decimal_type(0), function),
                            both_as(kFloat, function)};
    return special_form(context, plan::ExprKind::If, kBool, span, choice);
  }

  Typed compare(const Typed& left, const Typed& right) const {
    if ((left.is(TypeKind::Json) && right.is(TypeKind::Int)) ||
        (left.is(TypeKind::Int) && right.is(TypeKind::Json))) {
      return compare_json_with_int(left, right);
    }
    if (needs_exact_comparison(left, right)) return apply(kBool, left, right);
    if (needs_exact_comparison(right, left)) {
      return call(context, mirrored(function), kBool, span, {right, left});
    }
    std::array operands{left, right};
    if (unify(context, operands, fmt::format("`{}`", op), span)) {
      return apply(kBool, settled(context, operands[0]), settled(context, operands[1]));
    }
    return {.span = span};
  }
};

}  // namespace

Function mirrored(Function relation) {
  switch (relation) {
    case Function::Less:
      return Function::Greater;
    case Function::LessEqual:
      return Function::GreaterEqual;
    case Function::Greater:
      return Function::Less;
    case Function::GreaterEqual:
      return Function::LessEqual;
    default:
      return relation;
  }
}

Typed binary(Context& context, std::string_view op, Span span, Typed left, Typed right) {
  const auto* entry =
      std::ranges::find(kOperators, op, &std::pair<std::string_view, Function>::first);
  const OperatorUse operation{context, op, entry->second, span};
  return entry->second >= Function::Equal ? operation.compare(left, right)
                                          : operation.arithmetic(std::move(left), std::move(right));
}

Typed negate(Context& context, Span span, const Typed& value) {
  context.wish(value, kFloat);
  if (value.is(TypeKind::Json)) return negate(context, span, convert(context, value, kFloat));
  if (!value.known() || value.is(TypeKind::Null)) return {value.expr, span};
  if (!value.is_number() && !value.is(TypeKind::Duration)) {
    return context.wrong_type(value, "what `-` negates", "a number or a duration");
  }
  Typed result = call(context, Function::Negate, value.type(), span, {value});
  if (value.exact) result.exact = negate(context, span, exactly(value)).expr;
  return result;
}

}  // namespace flowjit::check
