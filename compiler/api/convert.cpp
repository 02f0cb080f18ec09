#include "compiler/api/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/value_text.h"

namespace flowjit::api {
namespace {

constexpr Int128 kDecimalLimit = Int128{10'000'000'000'000'000'000U} * 10'000'000'000'000'000'000U;
constexpr int kSecondDecimals = 6;
constexpr size_t kQuotedBytes = 80;

bool is_number(Type type) {
  return type == kInt || type == kFloat || type.kind == TypeKind::Decimal;
}

template <typename T, typename Make>
std::optional<Datum> datum_of(const std::optional<T>& parsed, Make make) {
  return parsed ? std::optional(make(*parsed)) : std::nullopt;
}

std::optional<Datum> parse_scaled_int(std::string_view text, int scale) {
  const std::optional<Int128> digits = parse_decimal(text, scale);
  if (!digits || *digits != static_cast<int64_t>(*digits)) return std::nullopt;
  return Datum::of_int(static_cast<int64_t>(*digits));
}

std::optional<Datum> parse_bool(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE" || text == "1")
    return Datum::of_bool(true);
  if (text == "false" || text == "False" || text == "FALSE" || text == "0") {
    return Datum::of_bool(false);
  }
  return std::nullopt;
}

std::optional<Datum> parse(std::string_view text, Type type, const Zone& zone) {
  if (text.empty() || text == "NA" || text == "N/A" || text == "null" || text == "NULL") {
    return Datum{};
  }
  switch (type.kind) {
    case TypeKind::Bool:
      return parse_bool(text);
    case TypeKind::Int:
      return parse_scaled_int(text, 0);
    case TypeKind::Float:
      return datum_of(parse_float(text), Datum::of_float);
    case TypeKind::Decimal:
      return datum_of(parse_decimal(text, type.scale), Datum::of_decimal);
    case TypeKind::Time:
      return datum_of(parse_iso_time(text, zone), Datum::of_int);
    case TypeKind::Duration:
      return parse_scaled_int(text, kSecondDecimals);
    default:
      return std::nullopt;
  }
}

// The shortest digits that read back the same, with no exponent.
std::string plain_digits(double value) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

std::string quote_value(Type type, const Datum& datum, const Zone& zone) {
  if (type != kString) return to_text(type, datum, zone);
  std::string_view text = datum.text.view();
  if (text.size() <= kQuotedBytes) return fmt::format("\"{}\"", text);
  size_t end = kQuotedBytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return fmt::format("\"{}...\"", text.substr(0, end));
}

std::string quote_name(const std::string& name) {
  const bool plain = std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter > 127;
  });
  return plain ? name : "`" + name + "`";
}

}  // namespace

bool can_convert(Type from, Type to) {
  if (from.kind == to.kind || from.kind == TypeKind::Null) return true;
  if (from == kString || to == kString) return true;
  if (from == kBool) return is_number(to);
  return is_number(from) && (is_number(to) || to == kDuration || to == kBool);
}

bool in_range(Type type, const Datum& datum) {
  if (datum.null) return true;
  if (type == kTime) return datum.integer >= kMinTime && datum.integer <= kMaxTime;
  return type.kind != TypeKind::Decimal ||
         (datum.decimal > -kDecimalLimit && datum.decimal < kDecimalLimit);
}

std::optional<Datum> convert(Type from, const Datum& datum, Type to, const Zone& zone,
                             std::string& scratch) {
  if (datum.null) return Datum{};
  if (!in_range(from, datum)) return std::nullopt;
  if (from == to) return datum;
  if (from == kString) return parse(datum.text.view(), to, zone);
  if (from == kInt && to == kFloat) return Datum::of_float(static_cast<double>(datum.integer));
  if (from == decimal_type(0) && to == kInt &&
      datum.decimal == static_cast<int64_t>(datum.decimal)) {
    return Datum::of_int(static_cast<int64_t>(datum.decimal));
  }
  if (to == kString) return Datum::of_text(scratch = to_text(from, datum, zone));
  // Going through text makes a float's 0.1 a decimal's, and rounds a decimal to a float just once.
  scratch =
      from == kFloat ? plain_digits(datum.real) : to_text(from == kBool ? kInt : from, datum, zone);
  return parse(scratch, to, zone);
}

std::string explain_misfit(const std::string& input, const std::string& column, Type from,
                           const Datum& datum, Type to, const Zone& zone) {
  if (!in_range(from, datum)) {
    return fmt::format("column {}: {}", column,
                       from == kTime ? "the time is outside the years 1 to 9999"
                                     : "the decimal has more than 38 digits");
  }
  return fmt::format("column {}: {} does not fit {}; `input {}({}: {})` would accept it", column,
                     quote_value(from, datum, zone), type_name(to), input.empty() ? "rows" : input,
                     quote_name(column), type_name(from));
}

}  // namespace flowjit::api
