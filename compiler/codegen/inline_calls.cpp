#include "base/arithmetic.h"
#include "compiler/codegen/expression.h"

// The functions that cost less than a call. Each covers the usual case, and leaves overflow and its
// message to the kernel.
namespace flowjit::codegen {
namespace {

using ir::Kind;
using ir::Op;
using Result = std::optional<InlineCall>;

constexpr int64_t kWeek = 7 * 86'400'000'000;

class Inliner {
 public:
  Inliner(const Call& call, std::span<const Scalar> arguments)
      : call_(call),
        a_(arguments.front()),
        b_(arguments.back()),
        code_(a_.null.function()),
        is_unary_(arguments.size() == 1) {}

  Result run() const {
    switch (call_.function) {
      case Function::Add:
        return arithmetic(Op::Add, a_.value, b_.value);
      case Function::Subtract:
        return arithmetic(Op::Subtract, a_.value, b_.value);
      case Function::Multiply:
        if (a_.type != kFloat && b_.type == kFloat) return {};
        return arithmetic(Op::Multiply, a_.value, b_.value);
      case Function::Negate:
        return a_.type == kFloat ? easy(-a_.value)
                                 : arithmetic(Op::Subtract, a_.value.like(0), a_.value);
      case Function::Divide:
        return divide();
      case Function::FloorDivide:
      case Function::Modulo:
        return divide_whole();
      case Function::Equal:
        return easy(is_equal(a_, b_));
      case Function::NotEqual:
        return easy(!is_equal(a_, b_));
      case Function::Less:
        return easy(is_less(a_, b_));
      case Function::LessEqual:
        return easy(!is_less(b_, a_));
      case Function::Greater:
        return easy(is_less(b_, a_));
      case Function::GreaterEqual:
        return easy(!is_less(a_, b_));
      case Function::Not:
        return easy(!a_.value);
      case Function::Convert:
        return convert();
      case Function::Min:
      case Function::Max:
        return extreme();
      case Function::Abs:
        return absolute();
      case Function::Floor:
      case Function::Ceil:
        if (a_.type != kFloat || !is_unary_) return {};
        return easy(
            apply(call_.function == Function::Floor ? ir::Math::Floor : ir::Math::Ceil, a_.value));
      case Function::Sqrt:
        return unless(apply(ir::Math::Sqrt, a_.value), a_.value < 0);
      case Function::FromEpoch:
      case Function::ToEpoch:
      case Function::FloorTime:
      case Function::PeriodEnd:
        return by_period();
      default:
        return {};
    }
  }

 private:
  Result unless(ir::Value value, ir::Value hard) const {
    return InlineCall{present(call_.result, value), hard};
  }
  Result easy(ir::Value value) const { return unless(value, code_.bit(false)); }
  // For `hard` that means only that the call fails.
  Result checked(ir::Value value, ir::Value hard) const {
    return call_.can_fail ? unless(value, hard) : easy(value);
  }

  static ir::Value is_wide(ir::Value digits) {
    return differ(digits.to(Kind::Word).to(Kind::TwoWords), digits);
  }

  Result arithmetic(Op op, ir::Value a, ir::Value b) const {
    if (a.kind() == Kind::Float) return easy(apply(op, a, b));
    if (a.kind() == Kind::TwoWords && op == Op::Multiply) {
      // The product of two words has fewer than 38 digits.
      const auto narrow = [](ir::Value wide) { return wide.to(Kind::Word).to(Kind::TwoWords); };
      return unless(narrow(a) * narrow(b), is_wide(a) | is_wide(b));
    }
    if (!call_.can_fail) return easy(apply(op, a, b));
    const auto [value, overflowed] = apply_checked(op, a, b);
    if (a.kind() == Kind::TwoWords) return unless(value, overflowed | !fits_decimal(value));
    return unless(value, call_.result == kTime ? overflowed | !fits_time(value) : overflowed);
  }

  Result divide() const {
    if (call_.result != kFloat) return {};
    const ir::Value divisor = b_.value.to(Kind::Float);
    return InlineCall{{kFloat, equal(divisor, 0), a_.value.to(Kind::Float) / divisor},
                      code_.bit(false)};
  }

  Result divide_whole() const {
    if (a_.value.kind() != Kind::Word || b_.value.kind() != Kind::Word) return {};
    const ir::Value hard = b_.value <= 0;
    const ir::Value divisor = hard.select(code_.word(1), b_.value);
    const ir::Value quotient = floor_divide(a_.value, divisor);
    return unless(call_.function == Function::Modulo ? a_.value - quotient * divisor : quotient,
                  hard);
  }

  Result convert() const {
    const Type to = call_.result;
    const bool from_decimal = a_.type.kind == TypeKind::Decimal;
    if (a_.type == kInt && to == kFloat) return easy(a_.value.to(Kind::Float));
    if (a_.type == kFloat && to == kInt) {
      return unless(a_.value.to(Kind::Word),
                    !(apply(ir::Math::Abs, a_.value) < code_.real(0x1p63)));
    }
    if (from_decimal && to == kFloat && a_.type.scale <= 22) {
      // Both are exact as floats, so their quotient is rounded correctly.
      const ir::Value limit = a_.value.like(Int128{1} << 53);
      return unless(a_.value.to(Kind::Word).to(Kind::Float) /
                        code_.number(Kind::Float, kPowersOfTen.at(a_.type.scale)),
                    (a_.value > limit) | (a_.value < -limit));
    }
    const int added = to.scale - a_.type.scale;
    if (to.kind == TypeKind::Decimal && (from_decimal || a_.type == kInt) && added >= 0 &&
        added <= 18) {
      return arithmetic(Op::Multiply, a_.value.to(Kind::TwoWords),
                        code_.number(Kind::TwoWords, kPowersOfTen.at(added)));
    }
    return {};
  }

  Result extreme() const {
    ir::Value takes_second = call_.function == Function::Min ? is_less(b_, a_) : is_less(a_, b_);
    if (a_.type == kFloat) takes_second = (takes_second | b_.value.is_nan()) & !a_.value.is_nan();
    return InlineCall{choose(takes_second, b_, a_), code_.bit(false)};
  }

  Result absolute() const {
    if (a_.type == kFloat) return easy(apply(ir::Math::Abs, a_.value));
    const ir::Value size = (a_.value < 0).select(-a_.value, a_.value);
    return checked(size, size < 0);
  }

  Result by_period() const {
    const int64_t period = b_.value.constant().value_or(0);
    if (period <= 0 || a_.value.kind() != Kind::Word) return {};
    if (call_.function == Function::FromEpoch) return arithmetic(Op::Multiply, a_.value, b_.value);
    if (call_.function == Function::ToEpoch) return easy(floor_divide(a_.value, b_.value));
    if (!call_.zone.is_utc() || period % kWeek == 0) return {};
    const ir::Value start = floor_divide(a_.value, b_.value) * period;
    const ir::Value time = call_.function == Function::FloorTime ? start : start + period;
    return checked(time, !fits_time(time));
  }

  const Call& call_;
  const Scalar& a_;
  const Scalar& b_;
  ir::Function& code_;
  bool is_unary_;
};

}  // namespace

ir::Value fits_time(ir::Value time) {
  return (time - kMinTime).unsigned_below(time.like(kMaxSpan + 1));
}

ir::Value fits_decimal(ir::Value digits) {
  const ir::Value limit = digits.like(kPowersOfTen.back());
  return (digits < limit) & (digits > -limit);
}

ir::Value floor_divide(ir::Value a, ir::Value b) { return a / b - (a % b < 0).to(a.kind()); }

std::optional<InlineCall> inline_call(const Call& call, std::span<const Scalar> arguments) {
  if (arguments.empty() || call.takes_nulls) return {};
  return Inliner(call, arguments).run();
}

}  // namespace flowjit::codegen
