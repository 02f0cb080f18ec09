#include "io/job/values.h"

#include <cmath>
#include <cstring>

#include "base/value_text.h"
#include "embed/info.h"
#include "runtime/nested/json_reader.h"
#include "runtime/nested/json_text.h"

namespace flowjit::job {
namespace {

constexpr int kNanoDigits = 9;

Int128 digits_of(const flowjit_value& value) {
  Int128 digits = 0;
  std::memcpy(&digits, value.as.decimal, sizeof digits);
  return digits;
}

char* write_number(char* out, const flowjit_value& value, const Zone& zone) {
  switch (value.type.kind) {
    case FLOWJIT_FLOAT:
      return write_float(out, value.as.real);
    case FLOWJIT_DECIMAL:
      return write_decimal(out, digits_of(value), value.type.scale);
    case FLOWJIT_TIME:
    case FLOWJIT_TIME_NS:
      return write_time(out, value.as.integer, zone);
    case FLOWJIT_DURATION:
    case FLOWJIT_DURATION_NS:
      return write_duration(out, value.as.integer, zone.precision());
    default:
      return write_int(out, value.as.integer);
  }
}

template <typename Payload>
std::optional<flowjit_value> make_value(flowjit_type type, const std::optional<Payload>& payload) {
  if (!payload) return std::nullopt;
  flowjit_value value{type, {}};
  std::memcpy(&value.as, &*payload, sizeof(Payload));
  return value;
}

}  // namespace

Type base_type(flowjit_type type) { return embed::from_c(type); }

std::string value_text(const flowjit_value& value, const Zone& zone) {
  if (value.type.kind == FLOWJIT_NULL) return "";
  if (value.type.kind == FLOWJIT_BOOL) return value.as.integer != 0 ? "true" : "false";
  if (value.type.kind == FLOWJIT_STRING) return {value.as.text.data, value.as.text.size};
  if (value.type.kind >= FLOWJIT_BYTES) {
    const Type type = base_type(value.type);
    const std::string_view blob(value.as.text.data, value.as.text.size);
    if (type == kBytes) return to_base64(blob);
    JsonReader reader(zone, JsonReader::Fit::Loose);
    return json_text(type, reader.read(blob, type).value_or(Datum{}), zone);
  }
  char text[kMaxValueText];
  return {text, write_number(text, value, zone)};
}

std::optional<double> value_number(const flowjit_value& value) {
  if (value.type.kind >= FLOWJIT_BYTES) return std::nullopt;
  switch (value.type.kind) {
    case FLOWJIT_NULL:
    case FLOWJIT_STRING:
      return std::nullopt;
    case FLOWJIT_FLOAT:
      return value.as.real;
    case FLOWJIT_DECIMAL:
      return static_cast<double>(digits_of(value)) / std::pow(10.0, value.type.scale);
    case FLOWJIT_DURATION:
      return static_cast<double>(value.as.integer) / 1e6;
    case FLOWJIT_DURATION_NS:
      return static_cast<double>(value.as.integer) / 1e9;
    case FLOWJIT_TIME_NS:
      return static_cast<double>(value.as.integer) / 1e3;
    default:
      return static_cast<double>(value.as.integer);
  }
}

std::optional<flowjit_value> parse_value(std::string_view text, flowjit_type type,
                                         const Zone& zone) {
  switch (type.kind) {
    case FLOWJIT_BOOL:
      if (text != "true" && text != "false") return std::nullopt;
      return make_value<int64_t>(type, text == "true");
    case FLOWJIT_INT:
      return make_value(type, parse_int(text));
    case FLOWJIT_FLOAT:
      return make_value(type, parse_float(text));
    case FLOWJIT_DECIMAL:
      return make_value(type, parse_decimal(text, type.scale));
    case FLOWJIT_JSON:
    case FLOWJIT_LIST:
    case FLOWJIT_MAP:
    case FLOWJIT_STRUCT:
      if (!JsonReader(zone, JsonReader::Fit::Exact).read(text, base_type(type)))
        return std::nullopt;
      [[fallthrough]];
    case FLOWJIT_STRING:
      return make_value(type, std::optional(flowjit_text{text.data(), text.size()}));
    case FLOWJIT_TIME:
    case FLOWJIT_TIME_NS:
      return make_value(type, parse_iso_time(text, zone));
    case FLOWJIT_DURATION:
    case FLOWJIT_DURATION_NS:
      return make_value(type, zone.precision().duration_of(parse_decimal(text, kNanoDigits)));
    default:
      return std::nullopt;
  }
}

Zone zone_named(const char* name) { return Zone::find(name).value_or(Zone()); }

Zone zone_of(const Program& program) {
  const flowjit_program_info& info = program.info();
  return zone_named(info.zone).with(info.counts_nanoseconds   ? Precision::Nanos
                                    : info.drops_finer_digits ? Precision::DropsDigits
                                                              : Precision::Micros);
}

std::vector<io::Column> declared_columns(const flowjit_input& input) {
  std::vector<io::Column> columns;
  for (const flowjit_column* column : std::span(input.columns, input.column_count)) {
    columns.push_back({.name = column->name, .type = base_type(column->type)});
  }
  return columns;
}

}  // namespace flowjit::job
