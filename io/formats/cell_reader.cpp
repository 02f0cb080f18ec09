#include "io/formats/cell_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr int kNanoDigits = 9;

}  // namespace

std::optional<std::string> CellReader::plain(std::string_view text, Cell::Kind kind) const {
  if (kind == Cell::JsonToken) return std::string(text);
  if (!field_.declared && has_leading_zero(text)) return std::nullopt;
  return field_.numbers.read(text);
}

std::optional<double> CellReader::read_float(std::string_view text, Cell::Kind kind) const {
  if (const auto number = plain(text, kind)) {
    const std::optional<double> value = parse_float(*number);
    return value && field_.is_guessed_float() && float_alters(*number, *value) ? std::nullopt
                                                                               : value;
  }
  return std::ranges::any_of(text, is_digit) ? std::nullopt : parse_float(text);
}

std::optional<Int128> CellReader::read_exact(std::string_view text, Cell::Kind kind,
                                             int scale) const {
  const auto number = plain(text, kind);
  return number ? parse_decimal(*number, scale) : std::nullopt;
}

std::optional<int64_t> CellReader::read_duration(std::string_view text, Cell::Kind kind) const {
  return spec_.zone.precision().duration_of(read_exact(text, kind, kNanoDigits));
}

std::optional<WrittenTime> CellReader::read_spelled_time(std::string_view text) const {
  std::optional<WrittenTime> time;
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

std::optional<EpochNumber> CellReader::read_epoch_number(std::string_view text) const {
  const std::optional<Int128> digits =
      field_.declared ? parse_decimal(text, kNanoDigits) : std::nullopt;
  return digits ? std::optional(EpochNumber{*digits, kNanoDigits}) : std::nullopt;
}

std::optional<WrittenTime> CellReader::read_written_time(std::string_view text) const {
  const std::string_view format = time_format_of(field_.column.name, spec_);
  if (!format.empty()) return flowjit::read_time(text, format, spec_.zone);
  if (auto time = read_iso_time(text, spec_.zone)) return time;
  if (auto time = read_spelled_time(text)) return time;
  const std::optional<EpochNumber> number = read_epoch_number(text);
  const int64_t unit = number ? number->likely_unit() : 0;
  if (unit == 0 || (field_.epoch_unit != 0 && unit != field_.epoch_unit)) return std::nullopt;
  const auto nanos = static_cast<int64_t>(number->nanos(unit));
  return WrittenTime{nanos / 1000, static_cast<int16_t>(nanos % 1000)};
}

std::optional<WrittenTime> CellReader::read_time(std::string_view text) {
  if (text != std::exchange(last_text_, text)) last_time_ = read_written_time(text);
  return last_time_;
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

std::string CellReader::time_misfit(std::string_view text) const {
  if (const auto time = read_written_time(text)) return why_no_instant(*time, spec_.zone);
  if (const std::string_view format = time_format_of(field_.column.name, spec_); !format.empty()) {
    return fmt::format("is not a time in the --time-format {}", in_quotes(format));
  }
  if (const auto number = read_epoch_number(text); number && number->likely_unit() != 0) {
    return other_epoch_unit(number->likely_unit(), field_.epoch_unit);
  }
  if (!is_date(text)) return "";
  return field_.date_order == DateOrder::Unknown
             ? kDateDoubt
             : "has its day, month and year in another order than the column; see --date-order";
}

std::string CellReader::number_misfit(std::string_view text, Cell::Kind kind) const {
  const std::string& name = field_.column.name;
  if (field_.is_guessed_float() && plain(text, kind)) {
    return fmt::format("would change as a float; to keep it, declare {}, or to round it, {}",
                       declaration(spec_, name, kString), declaration(spec_, name, kFloat));
  }
  if (const std::string_view sign = unit_sign(text); !sign.empty()) {
    return fmt::format(
        "has the sign {0}; for its number, write `float(replace(x, \"{0}\", \"\"))`, or for "
        "its text, declare {1}",
        sign, declaration(spec_, name, kString));
  }
  if (field_.use.type == kDuration) {
    const std::optional<Int128> nanos = read_exact(text, kind, kNanoDigits);
    if (nanos && !spec_.zone.precision().from_nanos(*nanos))
      return spec_.zone.precision().too_fine();
  }
  if (field_.numbers.read(text) || kind == Cell::JsonToken) return "";
  const bool by_point = plain_number(text, '.').has_value();
  const bool by_comma = plain_number(text, ',').has_value();
  if (by_point == by_comma) return by_point ? kNumberDoubt : "";
  return fmt::format(
      "has another decimal mark than the column; to accept it, give --decimal-mark {} or declare "
      "{}",
      by_point ? '.' : ',', declaration(spec_, name, kString));
}

std::string CellReader::misfit(std::string_view text, Cell::Kind kind) const {
  const Type type = field_.use.type;
  std::string cause = type == kTime   ? time_misfit(text)
                      : type == kBool ? ""
                                      : number_misfit(text, kind);
  if (cause.empty()) {
    cause = fmt::format("is not {}; to accept it, {}declare {}", a_type(type),
                        type == kTime ? "give --time-format or " : "",
                        declaration(spec_, field_.column.name, wider_type(text, kind)));
  }
  const std::string marker = null_option(text);
  return fmt::format("{} {}{}{}", in_quotes(text), cause,
                     marker.empty() ? "" : "; if it means no value, give ", marker);
}

}  // namespace flowjit::io
