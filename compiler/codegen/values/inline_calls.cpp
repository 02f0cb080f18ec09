#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "compiler/codegen/values/expression.h"
#include "compiler/codegen/values/parts_view.h"

// The functions that cost less than a call. Each covers the usual case, and leaves overflow and its
// message to the kernel.
namespace flowjit::codegen {
namespace {

using ir::Kind;
using ir::Op;
using Result = std::optional<InlineCall>;

constexpr int kMostExactDecimals = 22;  // 10^22 is the last power of ten that a float holds.

class Inliner {
 public:
  Inliner(const Call& call, std::span<const Scalar> arguments)
      : call_(call),
        a_(arguments.front()),
        b_(arguments.back()),
        code_(a_.null.function()),
        is_unary_(arguments.size() == 1) {}

  Result run() const {
    if (a_.type.kind == TypeKind::Decimal && b_.type == kFloat) return compare_decimal_and_float();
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
        return easy(equals());
      case Function::NotEqual:
        return easy(!equals());
      case Function::Less:
        return easy(is_below());
      case Function::LessEqual:
        return easy(!is_above());
      case Function::Greater:
        return easy(is_above());
      case Function::GreaterEqual:
        return easy(!is_below());
      case Function::Not:
        return easy(!a_.value);
      case Function::Convert:
        return convert();
      case Function::Min:
      case Function::Max:
        return extreme();
      case Function::Abs:
        return absolute();
      case Function::Sign:
        return sign();
      case Function::Floor:
      case Function::Ceil:
        if (a_.type != kFloat || !is_unary_) return {};
        return easy(
            apply(call_.function == Function::Floor ? ir::Math::Floor : ir::Math::Ceil, a_.value));
      case Function::Sqrt:
        return unless(apply(ir::Math::Sqrt, a_.value), a_.value < 0);
      case Function::Pow:
        return unless(a_.value * a_.value, differ(b_.value, 2));
      case Function::RoundingError:
        return rounding_error();
      case Function::Alpha:
        return unless(a_.value, !((a_.value > 0) & (a_.value <= 1)));
      case Function::StartsWith:
      case Function::EndsWith:
        return has_affix();
      case Function::FromEpoch:
      case Function::ToEpoch:
      case Function::FloorTime:
      case Function::PeriodEnd:
        return by_period();
      case Function::Member:
      case Function::Element:
      case Function::Size:
        return take_apart();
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

  static ir::Value is_exact_as_float(ir::Value number, Int128 factor = 1) {
    const ir::Value limit = number.like((Int128{1} << 53) / factor);
    return (number <= limit) & (number >= -limit);
  }

  // Without a branch: both parts of the int, and their distance from its float, are exact floats.
  static ir::Value error_as_float(ir::Value whole) {
    constexpr int64_t kLowBits = 2047;
    return ((whole & ~kLowBits).to(Kind::Float) - whole.to(Kind::Float)) +
           (whole & kLowBits).to(Kind::Float);
  }

  // An int and a float compare as two floats, and if those are equal, by what the int lost.
  bool is_mixed() const { return a_.type == kInt && b_.type == kFloat; }
  Scalar rounded() const { return present(kFloat, a_.value.to(Kind::Float)); }
  ir::Value is_tied() const { return equal(rounded().value, b_.value); }
  ir::Value equals() const {
    return is_mixed() ? is_tied() & equal(error_as_float(a_.value), 0) : is_equal(a_, b_);
  }
  ir::Value is_below() const {
    if (!is_mixed()) return is_less(a_, b_);
    return is_less(rounded(), b_) | (is_tied() & (error_as_float(a_.value) < 0));
  }
  ir::Value is_above() const {
    if (!is_mixed()) return is_less(b_, a_);
    return is_less(b_, rounded()) | (is_tied() & (error_as_float(a_.value) > 0));
  }

  // A decimal of up to 15 digits is what its nearest float prints as, so that float stands for it.
  Result compare_decimal_and_float() const {
    if (a_.type.scale > kMostExactDecimals) return {};
    const std::array floats{present(kFloat, decimal_as_float()), b_};
    const ir::Value limit = a_.value.like(kPowersOfTen.at(15));
    return unless(Inliner(call_, floats).run().value().result.value,
                  (a_.value >= limit) | (a_.value <= -limit));
  }

  // Correctly rounded if the digits and the power of ten are both exact as floats.
  ir::Value decimal_as_float() const {
    return a_.value.to(Kind::Word).to(Kind::Float) /
           code_.number(Kind::Float, kPowersOfTen.at(a_.type.scale));
  }

  Result rounding_error() const {
    if (a_.type.kind != TypeKind::Decimal) return easy(error_as_float(a_.value));
    // The fraction alone is converted with an error far below the last decimal.
    constexpr int kMostDecimals = 6;
    if (a_.type.scale > kMostDecimals) return {};
    const ir::Value one = code_.number(Kind::Float, kPowersOfTen.at(a_.type.scale));
    const ir::Value digits = a_.value.to(Kind::Word).to(Kind::Float);
    const ir::Value nearest = digits / one;
    const ir::Value whole = apply(ir::Math::Floor, nearest);
    return unless((digits - whole * one) / one - (nearest - whole),
                  !is_exact_as_float(a_.value, 2));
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
    return unless(value, call_.result == kTime
                             ? overflowed | !lies_in(call_.zone.precision().times(), value)
                             : overflowed);
  }

  Result divide() const {
    if (call_.result != kFloat) return {};
    if (a_.type.kind == TypeKind::Decimal) return divide_decimals();
    const ir::Value divisor = b_.value.to(Kind::Float);
    return InlineCall{{kFloat, equal(divisor, 0), a_.value.to(Kind::Float) / divisor},
                      code_.bit(false)};
  }

  // Brought to one scale, both are usually exact as floats, and one division rounds once.
  Result divide_decimals() const {
    const int scale = std::max(a_.type.scale, b_.type.scale);
    const Int128 a_factor = kPowersOfTen.at(scale - a_.type.scale);
    const Int128 b_factor = kPowersOfTen.at(scale - b_.type.scale);
    const auto scaled = [&](const Scalar& number, Int128 factor) {
      return number.value.to(Kind::Word).to(Kind::Float) * code_.real(static_cast<double>(factor));
    };
    return InlineCall{
        {kFloat, equal(b_.value, 0), scaled(a_, a_factor) / scaled(b_, b_factor)},
        !(is_exact_as_float(a_.value, a_factor) & is_exact_as_float(b_.value, b_factor))};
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
    if (from_decimal && to == kFloat && a_.type.scale <= kMostExactDecimals) {
      return unless(decimal_as_float(), !is_exact_as_float(a_.value));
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
    const bool is_min = call_.function == Function::Min;
    if (a_.type != kFloat)
      return InlineCall{choose(is_min ? is_less(b_, a_) : is_less(a_, b_), b_, a_),
                        code_.bit(false)};
    // This choice is one instruction, and is right unless `b` is NaN.
    const ir::Value takes_second = is_min ? b_.value < a_.value : b_.value > a_.value;
    return InlineCall{choose(takes_second, b_, a_), b_.value.is_nan()};
  }

  Result absolute() const {
    if (a_.type == kFloat) return easy(apply(ir::Math::Abs, a_.value));
    const ir::Value size = (a_.value < 0).select(-a_.value, a_.value);
    return checked(size, size < 0);
  }

  Result sign() const {
    const ir::Value whole = (a_.value > 0).to(Kind::Word) - (a_.value < 0).to(Kind::Word);
    return easy(a_.type == kFloat ? a_.value.is_nan().select(a_.value, whole.to(Kind::Float))
                                  : whole);
  }

  Result has_affix() const {
    const std::optional<int64_t> size = b_.size.constant();
    if (!size) return {};
    const bool is_prefix = call_.function == Function::StartsWith;
    const ir::Value fits = a_.size >= *size;
    // A packed text has 16 bytes to read, whatever its size.
    if (is_prefix && a_.tail.exists() && !a_.size.constant() && b_.tail.exists()) {
      const ir::Value prefix =
          b_.head.to(Kind::TwoWords) & b_.head.to(Kind::TwoWords).like(UINT64_MAX);
      const ir::Value difference =
          a_.value.load_unaligned(Kind::TwoWords) ^ (prefix | b_.tail.to(Kind::TwoWords) << 64);
      return easy(fits & (difference & difference.like((Int128{1} << 8 * *size) - 1)).is_zero());
    }
    const ir::Variable has = code_.variable(code_.bit(false));
    code_.when(fits, [&] {
      const Scalar part{kString, a_.null, is_prefix ? a_.value : a_.value.at(a_.size - *size),
                        b_.size};
      has.set(is_equal(part, b_));
    });
    return easy(has.get());
  }

  Result take_apart() const {
    const bool searches = call_.function == Function::Element && a_.type.kind == TypeKind::Map;
    if (!a_.type.is_nested() || searches) return {};
    const PartsView parts(a_);
    if (call_.function == Function::Size) return easy(parts.size());
    const ir::Value index = call_.function == Function::Member
                                ? b_.value
                                : (b_.value < 0).select(b_.value + parts.size(), b_.value - 1);
    return InlineCall{parts.at(index, call_.result), code_.bit(false)};
  }

  Result by_period() const {
    const int64_t period = b_.value.constant().value_or(0);
    if (period <= 0 || a_.value.kind() != Kind::Word) return {};
    if (call_.function == Function::FromEpoch) return arithmetic(Op::Multiply, a_.value, b_.value);
    if (call_.function == Function::ToEpoch) return easy(floor_divide(a_.value, b_.value));
    const Precision precision = call_.zone.precision();
    if (!call_.zone.is_utc() || period % (7 * precision.day()) == 0) return {};
    const ir::Value start = floor_divide(a_.value, b_.value) * period;
    const ir::Value time = call_.function == Function::FloorTime ? start : start + period;
    const auto [first, last] = precision.times();
    // Near either end of the nanoseconds, the boundary may not fit in 64 bits.
    if (precision.is_nanos())
      return unless(time, !lies_in({first + period, last - period}, a_.value));
    return checked(time, !lies_in({first, last}, time));
  }

  const Call& call_;
  const Scalar& a_;
  const Scalar& b_;
  ir::Function& code_;
  bool is_unary_;
};

}  // namespace

ir::Value lies_in(TimeRange range, ir::Value time) {
  const auto count = static_cast<int64_t>(Int128{range.last} - range.first + 1);
  return (time - range.first).unsigned_below(time.like(count));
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
