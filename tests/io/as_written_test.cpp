#include "io/formats/as_written.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/value_text.h"

namespace flowjit::io {
namespace {

TEST(AsWritten, OtherSpellingsOfANumberAreNot) {
  for (const char* text : {"1.5", "-0.0", "100.0", "0.0001", "1e-05", "1e+16", "NaN"}) {
    EXPECT_TRUE(prints_as(parse_float(text).value(), text)) << text;
  }
  for (const char* text : {"1.50", "1e3", "5", "+5.25", "0.00001", ".25", "1.25e0", "01.25", "+.25",
                           "1.2345678901e-01"}) {
    EXPECT_FALSE(prints_as(parse_float(text).value(), text)) << text;
  }
  EXPECT_TRUE(prints_as(int64_t{-7}, "-7"));
  EXPECT_FALSE(prints_as(int64_t{7}, "007"));
}

TEST(AsWritten, LongFloatsAgreeWithPrinting) {
  std::mt19937_64 chance(1);
  for (int round = 0; round < 200'000; ++round) {
    const double near = std::pow(10, std::uniform_real_distribution(-5.0, 17.0)(chance));
    std::string text =
        round % 2 == 0 ? fmt::format("{}", near) : fmt::format("{:.{}f}", near, chance() % 22);
    if (round % 3 == 0) text.back() = static_cast<char>('0' + chance() % 10);
    const double value = parse_float(text).value();
    char printed[kMaxValueText];
    ASSERT_EQ(prints_as(value, text), text == std::string(printed, write_float(printed, value)))
        << text;
  }
}

}  // namespace
}  // namespace flowjit::io
