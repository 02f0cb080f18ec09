#include "hosts/io/cell_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/value_text.h"
#include "hosts/io/escape.h"
#include "hosts/io/text.h"

namespace flowjit::io {
namespace {

// As the `time` stage reads a number: the ranges of the four units do not overlap.
std::optional<int64_t> from_epoch(std::string_view text) {
  constexpr int64_t kYear1990 = 631'152'000'000'000;
  constexpr int64_t kYear2201 = 7'289'654'400'000'000;
  constexpr int kScale = 9;
  const std::optional<Int128> number = parse_decimal(text, kScale);
  for (Int128 per_micro = 1000; number && per_micro <= 1'000'000'000'000; per_micro *= 1000) {
    const Int128 time = *number / per_micro;
    if (time >= kYear1990 && time < kYear2201) return static_cast<int64_t>(time);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> CellReader::plain(std::string_view text, Cell::Kind kind) const {
  if (kind == Cell::JsonToken) return std::string(text);
  if (!field_.declared && has_leading_zero(text)) return std::nullopt;
  return field_.numbers.read(text);
}

std::optional<double> CellReader::read_float(std::string_view text, Cell::Kind kind) const {
  if (const auto number = plain(text, kind)) return parse_float(*number);
  return std::ranges::any_of(text, is_digit) ? std::nullopt : parse_float(text);
}

std::optional<Int128> CellReader::read_exact(std::string_view text, Cell::Kind kind,
                                             int scale) const {
  const auto number = plain(text, kind);
  return number ? parse_decimal(*number, scale) : std::nullopt;
}

std::optional<int64_t> CellReader::read_spelled_time(std::string_view text) const {
  std::optional<int64_t> time;
  for (const DateOrder order : kDateOrders) {
    if (field_.date_order != DateOrder::Unknown && field_.date_order != order) continue;
    const std::optional<SpelledTime> reading = parse_spelled_time(text, order, spec_.zone);
    if (!reading) continue;
    if (time && time != reading->time) return std::nullopt;
    time = reading->time;
    if (reading->dotted) break;
  }
  return time;
}

std::optional<int64_t> CellReader::read_time(std::string_view text) {
  if (text == last_text_) return last_time_;
  const std::string& format = spec_.options.time_format;
  std::optional<int64_t> time =
      format.empty() ? std::nullopt : parse_time(text, format, spec_.zone);
  if (!time) time = parse_iso_time(text, spec_.zone);
  if (!time) time = read_spelled_time(text);
  if (!time && field_.declared) time = from_epoch(text);
  last_text_ = text;
  return last_time_ = time;
}

bool CellReader::is_date(std::string_view text) const {
  return std::ranges::any_of(kDateOrders, [&](DateOrder order) {
    return parse_spelled_time(text, order, spec_.zone).has_value();
  });
}

Type CellReader::wider_type(std::string_view text, Cell::Kind kind) const {
  const Type type = field_.use.type;
  if (type.kind == TypeKind::Decimal) {
    for (int scale = type.scale + 1; scale <= kDecimalDigits; ++scale) {
      if (read_exact(text, kind, scale)) return decimal_type(scale);
    }
  } else if (type != kInt) {
    return kString;
  } else if (read_exact(text, kind, 0)) {
    return decimal_type(0);
  }
  return read_float(text, kind) ? kFloat : kString;
}

std::string CellReader::misfit(std::string_view text, Cell::Kind kind) const {
  const Type type = field_.use.type;
  const std::string value = in_quotes(text);
  const bool numeric = type != kTime && type != kBool;
  if (type == kTime && is_date(text)) {
    if (field_.date_order == DateOrder::Unknown) return fmt::format("{} {}", value, kDateDoubt);
    return value +
           " has its day, month and year in another order than the column; see --date-order";
  }
  if (numeric && !field_.numbers.read(text) && kind != Cell::JsonToken) {
    const bool by_point = plain_number(text, '.').has_value();
    const bool by_comma = plain_number(text, ',').has_value();
    if (by_point && by_comma) return fmt::format("{} {}", value, kNumberDoubt);
    if (by_point || by_comma) {
      return fmt::format(
          "{} has another decimal mark than the column; to accept it, give "
          "--decimal-mark {} or declare {}",
          value, by_point ? '.' : ',', declaration(spec_, field_.column.name, kString));
    }
  }
  return fmt::format("{} is not {}; to accept it, {}declare {}", value, a_type(type),
                     type == kTime ? "give --time-format or " : "",
                     declaration(spec_, field_.column.name, wider_type(text, kind)));
}

}  // namespace flowjit::io
