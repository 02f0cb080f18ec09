#include "embed/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/unicode.h"
#include "base/value_text.h"
#include "runtime/nested/json_text.h"

namespace flowjit::embed {
namespace {

constexpr int kNanoDigits = 9;
constexpr size_t kQuotedBytes = 80;
constexpr const char* kDoesNotFit = "does not fit ";

std::optional<Datum> narrowed(std::optional<Int128> number) {
  if (!number || *number != static_cast<int64_t>(*number)) return std::nullopt;
  return Datum::of_int(static_cast<int64_t>(*number));
}

WrittenTime written_time(const Cell& cell) {
  // Far outside the years, and yet safe to add an offset to.
  constexpr Int128 kFar = Int128{1} << 62;
  return {.micros = static_cast<int64_t>(
              std::clamp(floor_div<Int128>(cell.datum.decimal, 1000), -kFar, kFar)),
          .nanos = static_cast<int16_t>(floor_mod<Int128>(cell.datum.decimal, 1000)),
          .is_local = cell.is_local};
}

std::optional<Datum> parse_bool(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE" || text == "1")
    return Datum::of_bool(true);
  if (text == "false" || text == "False" || text == "FALSE" || text == "0") {
    return Datum::of_bool(false);
  }
  return std::nullopt;
}

// The shortest digits that read back the same, with no exponent.
std::string plain_digits(double value) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

std::string quote_value(Type type, const Datum& datum, const Zone& zone) {
  if (type != kString) return to_text(type, datum, zone);
  return fmt::format("\"{}\"", shortened(datum.text.view(), kQuotedBytes));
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
  if (from == kString || to == kString || from == kJson || to == kJson) return true;
  if (from.is_nested() && to.is_nested())
    return from.kind != TypeKind::List && to.kind != TypeKind::List;
  if (from == kBool) return to.is_number();
  return from.is_number() && (to.is_number() || to == kDuration || to == kBool);
}

bool in_range(Type type, const Datum& datum, Precision precision) {
  if (datum.null) return true;
  if (type == kTime) return precision.times().holds(datum.integer);
  return type.kind != TypeKind::Decimal || fits_decimal(datum.decimal);
}

std::optional<Datum> Converter::to_time(std::optional<WrittenTime> time) {
  const std::optional<int64_t> instant = time ? instant_of(*time, zone_) : std::nullopt;
  if (!instant) return std::nullopt;
  const auto change = time->is_local ? clock_change_over(time->micros, zone_) : std::nullopt;
  if (change) return Datum::of_int(local_times.take(*instant, *change, zone_.precision()));
  local_times.take(*instant);
  return Datum::of_int(*instant);
}

std::optional<Datum> Converter::to_duration(std::optional<Int128> nanos) const {
  return datum_of(zone_.precision().duration_of(nanos), Datum::of_int);
}

std::optional<Datum> Converter::parse(std::string_view text) {
  if (is_null_word(text)) return Datum{};
  switch (type_.kind) {
    case TypeKind::Bool:
      return parse_bool(text);
    case TypeKind::Int:
      return narrowed(parse_decimal(text, 0));
    case TypeKind::Float:
      return datum_of(parse_float(text), Datum::of_float);
    case TypeKind::Decimal:
      return datum_of(parse_decimal(text, type_.scale), Datum::of_decimal);
    case TypeKind::Time:
      return to_time(read_iso_time(text, zone_));
    case TypeKind::Duration:
      return to_duration(parse_decimal(text, kNanoDigits));
    default:
      return std::nullopt;
  }
}

std::optional<Datum> Converter::convert_blob(Type from, const Datum& value) {
  if (from == kBytes && type_ == kString) {
    return is_valid_utf8(value.text.view()) ? std::optional(value) : std::nullopt;
  }
  if (from == kString && type_ == kBytes) return value;
  if (!json_) json_ = std::make_unique<JsonReader>(zone_, JsonReader::Fit::Loose);
  return json_->convert(from == kString ? kJson : from, value, zone_, type_);
}

std::optional<Datum> Converter::convert(const Cell& cell) {
  const Type from = cell.type;
  if (cell.datum.null) return Datum{};
  const std::optional<Datum> datum = from == kTime       ? to_time(written_time(cell))
                                     : from == kDuration ? to_duration(cell.datum.decimal)
                                                         : cell.datum;
  if (!datum || !in_range(from, *datum, zone_.precision())) return std::nullopt;
  if (from == type_ && from != kJson) return datum;
  if (from.kind >= TypeKind::Bytes || type_.kind >= TypeKind::Bytes)
    return convert_blob(from, *datum);
  if (from == kString) return parse(datum->text.view());
  if (from == kInt && type_ == kFloat) return Datum::of_float(static_cast<double>(datum->integer));
  if (from == decimal_type(0) && type_ == kInt) return narrowed(datum->decimal);
  if (type_ == kString) return Datum::of_text(scratch_ = to_text(from, *datum, zone_));
  // Going through text makes a float's 0.1 a decimal's, and rounds a decimal to a float just once.
  return parse(from == kFloat ? plain_digits(datum->real)
                              : to_text(from == kBool ? kInt : from, *datum, zone_));
}

std::string Converter::misfit(const Cell& cell) const {
  const Type from = cell.type;
  const Precision precision = zone_.precision();
  const auto because = [](std::string_view value, std::string_view cause) {
    return fmt::format("{} {}", value, cause);
  };
  if (from == kTime) return because("the time", why_no_instant(written_time(cell), zone_));
  if (from == kDuration) {
    return because("the duration",
                   precision.from_nanos(cell.datum.decimal) ? "is too long" : precision.too_fine());
  }
  if (!in_range(from, cell.datum, precision))
    return because("the decimal", "has more than 38 digits");
  if (from == kBytes && type_ == kString)
    return because("the bytes", "are not UTF-8; declare the column as `bytes`");
  if (json_ && (from.has_parts() || type_.has_parts())) return json_->misfit();
  const std::string value = quote_value(from, cell.datum, zone_);
  if (from == kString && type_ == kTime) {
    const std::optional<WrittenTime> time = read_iso_time(cell.datum.text.view(), zone_);
    if (time) return because(value, why_no_instant(*time, zone_));
  }
  return because(value, kDoesNotFit + type_name(type_));
}

std::string Converter::explain_misfit(const std::string& input, const std::string& column,
                                      const Cell& cell) const {
  const std::string cause = misfit(cell);
  if (!cause.ends_with(kDoesNotFit + type_name(type_)))
    return fmt::format("column {}: {}", column, cause);
  return fmt::format("column {}: {}; `input {}({}: {})` would accept it", column, cause,
                     input.empty() ? "rows" : input, quote_name(column), type_name(cell.type));
}

}  // namespace flowjit::embed
