#include <gtest/gtest.h>

#include <cstring>

#include "base/value_text.h"
#include "runtime/scalars/scalar.h"

namespace flowjit {
namespace {

using F = Function;
using Values = std::vector<Value>;

Value i(int64_t value) { return Value(kInt, Datum::of_int(value)); }
Value f(double value) { return Value(kFloat, Datum::of_float(value)); }
Value s(std::string_view text) { return Value(kString, Datum::of_text(text)); }
Value us(int64_t micros) { return Value(kDuration, Datum::of_int(micros)); }
Value t(std::string_view text) {
  return Value(kTime, Datum::of_int(parse_iso_time(text, Zone()).value()));
}
// Its scale is the number of decimals written.
Value d(std::string_view text) {
  const size_t point = text.find('.');
  const int scale = point == std::string_view::npos ? 0 : static_cast<int>(text.size() - point - 1);
  return Value(decimal_type(scale), Datum::of_decimal(parse_decimal(text, scale).value()));
}

constexpr int64_t kHour = 3'600'000'000;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr const char* kLargest = "99999999999999999999999999999999999999";
constexpr Type kCents = decimal_type(2);

Call call_of(Function function, const Values& arguments, Type result) {
  Call call{.function = function, .result = result, .zone = Zone::find("Europe/Berlin").value()};
  for (const Value& argument : arguments) call.arguments.push_back(argument.type());
  return call;
}

// The result's text, "null", or "! " and the failure. The first `unknown` are not constants.
std::string run(Function function, const Values& arguments, Type type, size_t unknown) {
  Call call = call_of(function, arguments, type);
  std::vector<std::optional<Value>> constants(arguments.begin(), arguments.end());
  std::fill_n(constants.begin(), unknown, std::nullopt);
  if (const auto error = flowjit::bind(call, constants)) return "! " + *error;
  std::vector<Datum> data(arguments.size());
  for (size_t at = 0; at < data.size(); ++at) data[at] = arguments[at].datum();
  Scratch scratch;
  Datum result;
  if (!call.kernel(call, scratch, data.data(), result)) {
    return call.can_fail ? "! " + scratch.failure : "a failure that was ruled out";
  }
  if (result.null) return call.can_give_null ? "null" : "a null that was ruled out";
  return to_text(type, result, call.zone);
}

struct Case {
  Function function;
  Values arguments;
  Type type;
  std::string expected;  // Or "! " and a part of the failure.
};

void expect_all(const std::vector<Case>& cases) {
  for (const auto& [function, arguments, type, expected] : cases) {
    for (size_t unknown = 0; unknown <= arguments.size(); ++unknown) {
      const std::string got = run(function, arguments, type, unknown);
      const bool fails_as_expected = expected.starts_with("! ") && got.starts_with("! ") &&
                                     got.find(expected.substr(2)) != std::string::npos;
      EXPECT_TRUE(got == expected || fails_as_expected)
          << function_name(function) << " gave " << got << ", not " << expected;
    }
  }
}

TEST(Scalars, Arithmetic) {
  expect_all({
      {F::Add, {i(INT64_MAX), i(1)}, kInt, "! overflow: 9223372036854775807 + 1"},
      {F::Subtract, {i(0), i(INT64_MIN)}, kInt, "! overflow"},
      {F::Multiply, {i(INT64_MIN), i(-1)}, kInt, "! overflow"},
      {F::Multiply, {i(INT64_MIN), i(1)}, kInt, "-9223372036854775808"},
      {F::Negate, {i(INT64_MIN)}, kInt, "! overflow"},
      {F::Abs, {i(INT64_MIN)}, kInt, "! overflow"},
      {F::Abs, {d("-1.50")}, kCents, "1.50"},
      {F::FloorDivide, {i(-7), i(2)}, kInt, "-4"},
      {F::FloorDivide, {i(INT64_MIN), i(-1)}, kInt, "! overflow"},
      {F::FloorDivide, {i(1), i(0)}, kInt, "null"},
      {F::Modulo, {i(7), i(-2)}, kInt, "-1"},
      {F::Modulo, {i(INT64_MIN), i(-1)}, kInt, "0"},
      {F::Divide, {f(1), f(-0.0)}, kFloat, "null"},
      {F::FloorDivide, {f(1), f(0.1)}, kFloat, "9.0"},
      {F::FloorDivide, {f(-1), f(kInfinity)}, kFloat, "-1.0"},
      {F::Modulo, {f(-7.5), f(2)}, kFloat, "0.5"},
      {F::Modulo, {f(4), f(-2)}, kFloat, "-0.0"},
      {F::Add, {d(kLargest), d("1")}, decimal_type(0), "! 38 digits"},
      {F::Add, {d(kLargest), d(kLargest)}, decimal_type(0), "! overflow"},
      {F::Multiply, {d("1.10"), d("-0.908")}, decimal_type(5), "-0.99880"},
      {F::Multiply, {d(kLargest), d(kLargest)}, decimal_type(0), "! overflow"},
      {F::FloorDivide, {d("-7.50"), d("2.00")}, kCents, "-4.00"},
      {F::Modulo, {d("-7.50"), d("2.00")}, kCents, "0.50"},
      {F::Subtract, {t("2024-01-02"), t("2024-01-01")}, kDuration, "86400"},
      {F::Add, {us(kHour), t("9999-12-31T23:00")}, kTime, "! outside the years"},
      {F::Multiply, {us(3), f(0.5)}, kDuration, "0.000002"},
      {F::Multiply, {us(kHour), f(1e300)}, kDuration, "! overflow"},
      {F::Multiply, {us(kHour), f(kNan)}, kDuration, "! NaN"},
      {F::Divide, {us(-3), i(2)}, kDuration, "-0.000002"},
      {F::Divide, {us(3), us(2)}, kFloat, "1.5"},
      {F::Divide, {us(3), f(0)}, kDuration, "null"},
      {F::Modulo, {us(-1), us(kHour)}, kDuration, "3599.999999"},
  });
}

TEST(Scalars, ComparisonAndRounding) {
  expect_all({
      {F::Equal, {f(kNan), f(kNan)}, kBool, "true"},
      {F::NotEqual, {f(0), f(-0.0)}, kBool, "false"},
      {F::Greater, {f(kNan), f(kInfinity)}, kBool, "true"},
      {F::Less, {s("z"), s("é")}, kBool, "true"},
      {F::LessEqual, {d("-1.00"), d("0.50")}, kBool, "true"},
      {F::Min, {f(1), f(kNan)}, kFloat, "NaN"},
      {F::Max, {s("a"), s("b")}, kString, "b"},
      {F::Floor, {d("-1.01")}, kCents, "-2.00"},
      {F::Ceil, {d("-1.99")}, kCents, "-1.00"},
      {F::Ceil, {f(1.2)}, kFloat, "2.0"},
      {F::Round, {f(-2.5)}, kFloat, "-3.0"},
      {F::Round, {f(2.675), i(2)}, kFloat, "2.68"},
      {F::Round, {f(1250), i(-2)}, kFloat, "1300.0"},
      {F::Round, {f(1e300), i(2)}, kFloat, "1e+300"},
      {F::Round, {f(0.1), i(INT64_MAX)}, kFloat, "0.1"},
      {F::Round, {f(kNan), i(1)}, kFloat, "NaN"},
      {F::Round, {d("-1.25"), i(1)}, kCents, "-1.30"},
      {F::Round, {i(15), i(-1)}, kInt, "20"},
      {F::Round, {i(15), i(INT64_MIN)}, kInt, "0"},
      {F::Round, {i(INT64_MAX), i(-1)}, kInt, "! overflow"},
      {F::Sqrt, {f(-1)}, kFloat, "NaN"},
      {F::Pow, {f(2), f(10)}, kFloat, "1024.0"},
      {F::Ln, {f(0)}, kFloat, "-inf"},
      {F::Log10, {f(1000)}, kFloat, "3.0"},
  });
}

TEST(Scalars, Conversions) {
  expect_all({
      {F::Convert, {f(-2.9)}, kInt, "-2"},
      {F::Convert, {f(0x1p63)}, kInt, "! overflow: int(9.223372036854776e+18)"},
      {F::Convert, {f(kNan)}, kInt, "! NaN"},
      {F::Convert, {d("-2.99")}, kInt, "-2"},
      {F::Convert, {d(kLargest)}, kInt, "! overflow"},
      {F::Convert, {s(" 42 ")}, kInt, "42"},
      {F::Convert, {s("-2.9")}, kInt, "-2"},
      {F::Convert, {s("9223372036854775808")}, kInt, "! overflow"},
      {F::Convert, {s("abc")}, kInt, "! int(\"abc\"): the text is not a number"},
      {F::Convert, {f(1.005)}, kCents, "1.01"},
      {F::Convert, {f(kInfinity)}, kCents, "! overflow"},
      {F::Convert, {s("1.239")}, kCents, "1.24"},
      {F::Convert, {d("-0.125")}, kCents, "-0.13"},
      {F::Convert, {i(INT64_MAX)}, decimal_type(20), "! overflow"},
      {F::Convert, {d("0.30")}, kFloat, "0.3"},
      // Converting the digits and then dividing rounds twice, and gives ...992.
      {F::Convert, {d("9007199254740993.0000000001")}, kFloat, "9007199254740994.0"},
      {F::Convert, {us(1'500'000)}, kFloat, "1.5"},
      {F::Convert, {f(5)}, kString, "5.0"},
      {F::Convert, {s("2024-07-01")}, kTime, "2024-07-01T00:00:00+02:00"},
      {F::Json,
       {s("a"), s("\"\n\x01é"), s("b"), Value(kInt), s("c"), f(kNan), s("d"), d("1.50")},
       kString,
       R"({"a":"\"\n\u0001é","b":null,"c":"NaN","d":1.50})"},
  });
}

TEST(Scalars, Strings) {
  const Value long_text = s(std::string(10'000, 'a'));
  expect_all({
      {F::Length, {s("金额😀")}, kInt, "3"},
      {F::Lower, {s("ÀZ[\xff")}, kString, "àz[\xff"},
      {F::Upper, {s("éz{я")}, kString, "ÉZ{Я"},
      {F::Trim, {s("\t\u00a0à b\u3000 ")}, kString, "à b"},
      {F::Substr, {s("héllo"), i(2), i(2)}, kString, "él"},
      {F::Substr, {s("héllo"), i(-4)}, kString, "éllo"},
      {F::Substr, {s("héllo"), i(0), i(2)}, kString, "h"},
      {F::Substr, {s("abc"), i(INT64_MAX), i(INT64_MAX)}, kString, ""},
      {F::Substr, {s("abc"), i(INT64_MIN), i(INT64_MIN)}, kString, ""},
      {F::SplitPart, {s("a::b::c"), s("::"), i(2)}, kString, "b"},
      {F::SplitPart, {s("a/b/c"), s("/"), i(-1)}, kString, "c"},
      {F::SplitPart, {s("a/b"), s("/"), i(3)}, kString, ""},
      {F::Contains, {s("abc"), s("")}, kBool, "true"},
      {F::StartsWith, {s("abc"), s("b")}, kBool, "false"},
      {F::EndsWith, {s("abc"), s("bc")}, kBool, "true"},
      {F::Replace, {s("aaa"), s("aa"), s("xyz")}, kString, "xyza"},
      {F::Replace, {s("abc"), s(""), s("x")}, kString, "abc"},
      {F::Replace, {long_text, s("a"), long_text}, kString, "! limit of 64 MiB"},
      {F::Concat, {s("a"), s(""), s("b")}, kString, "ab"},
      {F::Matches, {s("abcd"), s("c.")}, kBool, "true"},
      {F::Matches, {s("a"), s("(")}, kBool, "! not valid RE2"},
      {F::Extract, {s("id=42&"), s(R"(id=(\d+))")}, kString, "42"},
      {F::Extract, {s("b"), s("(a)|b")}, kString, "null"},
      {F::Extract, {s(""), s("(a*)")}, kString, ""},
      {F::Extract, {s("a"), s("a")}, kString, "! no group"},
  });
}

TEST(Scalars, TimesGoByTheZone) {
  const Value time = t("2023-12-31T23:04:05.9Z");
  expect_all({
      {F::Year, {time}, kInt, "2024"},
      {F::Month, {time}, kInt, "1"},
      {F::Day, {time}, kInt, "1"},
      {F::Hour, {time}, kInt, "0"},
      {F::Minute, {time}, kInt, "4"},
      {F::Second, {time}, kInt, "5"},
      {F::Weekday, {time}, kInt, "1"},
      {F::Weekday, {t("1969-12-28")}, kInt, "7"},
      {F::FloorTime, {time, us(24 * kHour)}, kTime, "2024-01-01T00:00:00+01:00"},
      {F::FloorTime, {time, us(0)}, kTime, "! positive"},
      {F::FloorTime, {t("0001-01-01"), us(24 * kHour)}, kTime, "! outside the years"},
      {F::PeriodEndMonths, {time, i(6)}, kTime, "2024-07-01T00:00:00+02:00"},
      {F::PeriodEndMonths, {time, i(INT64_MAX)}, kTime, "! at most"},
      {F::FormatTime, {time, s("%d.%m.%Y")}, kString, "01.01.2024"},
      {F::ParseTime, {s("x"), s("%Y")}, kTime, "! not a time"},
      {F::ParseTime, {s("2024-100"), s("%Y-%j")}, kTime, "2024-04-09T00:00:00+02:00"},
      {F::FromEpoch, {f(1700000000.123), us(1'000'000)}, kTime, "2023-11-14T23:13:20.123+01:00"},
      {F::FromEpoch, {d("-0.5"), us(1000)}, kTime, "1970-01-01T00:59:59.999500+01:00"},
      {F::FromEpoch, {i(INT64_MAX), us(1000)}, kTime, "! overflow"},
      {F::ToEpoch, {t("1969-12-31T23:59:59.5"), us(1'000'000)}, kInt, "-1"},
  });
}

TEST(Scalars, ConstantsRuleOutFailuresAndNulls) {
  const Case cases[] = {
      {F::FloorDivide, {i(0), i(10)}, kInt},
      {F::Modulo, {i(0), i(-1)}, kInt},
      {F::Divide, {f(0), f(2)}, kFloat},
      {F::Matches, {s(""), s("a")}, kBool},
      {F::Round, {d("1.00"), i(2)}, kCents},
      {F::Convert, {i(0)}, kCents},
      {F::ToEpoch, {t("2024-01-01"), us(1)}, kInt},
      {F::Replace, {s(""), s("ab"), s("c")}, kString},
  };
  for (const Case& each : cases) {
    Call call = call_of(each.function, each.arguments, each.type);
    std::vector<std::optional<Value>> constants(each.arguments.begin(), each.arguments.end());
    constants[0].reset();
    ASSERT_FALSE(flowjit::bind(call, constants));
    EXPECT_FALSE(call.can_fail || call.can_give_null) << function_name(each.function);
  }
}

TEST(Scratch, KeepsTextBeforeAMarkAndReusesWhatFollows) {
  Scratch scratch;
  const Text kept = scratch.keep("kept");
  const size_t mark = scratch.mark();
  const char* first = scratch.allocate(10);
  for (const size_t size : {100'000, 5, 1'000'000}) {
    std::memset(scratch.allocate(size), 'x', size);
    std::memset(scratch.allocate(size), 'y', size);
    scratch.release(mark);
    EXPECT_EQ(scratch.allocate(10), first);
  }
  EXPECT_EQ(kept.view(), "kept");
}

}  // namespace
}  // namespace flowjit
