#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/arithmetic.h"
#include "base/plain_text.h"
#include "base/value_text.h"

namespace flowjit {
namespace {

// from_chars takes only a minus sign.
std::string_view without_plus(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  return text;
}

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

// [sign] whole [. fraction] [e exponent]
struct Numeral {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

std::optional<Numeral> split_numeral(std::string_view text) {
  Numeral numeral;
  numeral.negative = !take(text, '+') && take(text, '-');
  numeral.whole = take_digits(text);
  if (take(text, '.')) numeral.fraction = take_digits(text);
  if (numeral.whole.empty() && numeral.fraction.empty()) return std::nullopt;
  if (text.empty()) return numeral;
  if (!take(text, 'e') && !take(text, 'E')) return std::nullopt;
  const auto exponent = parse_int(text);
  if (!exponent) return std::nullopt;
  numeral.exponent = std::clamp<int64_t>(*exponent, INT32_MIN, INT32_MAX);
  return numeral;
}

enum class Excess : uint8_t { Refuse, Round };

std::optional<Int128> read_decimal(std::string_view text, int scale, Excess excess) {
  const auto numeral = split_numeral(text);
  if (!numeral) return std::nullopt;
  // How many more digits count for at least one unit of the result.
  int64_t wanted = std::ssize(numeral->whole) + numeral->exponent + scale;
  Int128 value = 0;
  for (const std::string_view digits : {numeral->whole, numeral->fraction}) {
    for (const char digit : digits) {
      if (wanted > 0) {
        if (value >= kPowersOfTen[kDecimalDigits - 1]) return std::nullopt;
        value = value * 10 + (digit - '0');
      } else if (excess == Excess::Refuse) {
        if (digit != '0') return std::nullopt;
      } else if (wanted == 0 && digit >= '5') {
        ++value;
      }
      --wanted;
    }
  }
  if (wanted > 0 && value != 0) {
    if (wanted > kDecimalDigits || value >= kPowersOfTen[kDecimalDigits - wanted]) {
      return std::nullopt;
    }
    value *= kPowersOfTen[wanted];
  }
  if (!fits_decimal(value)) return std::nullopt;
  return numeral->negative ? -value : value;
}

char* write_text(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), out);
}

}  // namespace

bool is_null_word(std::string_view text) {
  using namespace std::string_view_literals;
  constexpr std::array kWords{""sv,     "NA"sv,   "N/A"sv,  "n/a"sv, "#N/A"sv,
                              "null"sv, "NULL"sv, "None"sv, "\\N"sv, "-"sv};
  return text.size() <= 4 && std::ranges::find(kWords, text) != kWords.end();
}

std::optional<int64_t> parse_int(std::string_view text) {
  text = without_plus(text);
  const char* end = text.data() + text.size();
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<double> parse_float(std::string_view text) {
  text = without_plus(text);
  const char* end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = fast_float::from_chars(text.begin(), end, value);
  // Later releases of fast_float give the same infinity or zero, but call it out of range.
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  if (text.back() == ')') return std::nullopt;  // C's "nan(chars)".
  return value;
}

std::optional<Int128> parse_decimal(std::string_view text, int scale) {
  return read_decimal(text, scale, Excess::Refuse);
}

std::optional<Int128> parse_rounded_decimal(std::string_view text, int scale) {
  return read_decimal(text, scale, Excess::Round);
}

char* write_int(char* out, int64_t value) {
  return std::to_chars(out, out + kMaxValueText, value).ptr;
}

char* write_float(char* out, double value) {
  if (std::isnan(value)) return write_text(out, "NaN");
  // fmt turns to an exponent where Python does, but leaves the point off whole numbers.
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  const bool is_bare =
      std::abs(value) < 1e16 && value == static_cast<double>(static_cast<int64_t>(value));
  return is_bare ? write_text(end, ".0") : end;
}

char* write_decimal(char* out, Int128 value, int scale) {
  if (value < 0) *out++ = '-';
  const auto size = value < 0 ? -static_cast<__uint128_t>(value) : static_cast<__uint128_t>(value);
  char digits[kMaxValueText];
  char* end = size <= UINT64_MAX
                  ? fmt::format_to(digits, FMT_COMPILE("{}"), static_cast<uint64_t>(size))
                  : fmt::format_to(digits, FMT_COMPILE("{}"), size);
  char* point = end - std::min<ptrdiff_t>(scale, end - digits);
  out = point == digits ? write_text(out, "0") : std::copy(digits, point, out);
  if (scale == 0) return out;
  *out++ = '.';
  return std::copy(point, end, std::fill_n(out, scale - (end - point), '0'));
}

char* write_duration(char* out, int64_t ticks, Precision precision) {
  char* end = write_decimal(out, ticks, precision.digits());
  while (end[-1] == '0') --end;
  return end[-1] == '.' ? end - 1 : end;
}

}  // namespace flowjit
