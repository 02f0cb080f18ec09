#pragma once

#include <optional>
#include <string>

#include "base/local_times.h"
#include "base/written_time.h"
#include "runtime/nested/json_reader.h"
#include "runtime/value.h"

// Takes hosts' values to the types of a program's columns.
namespace flowjit::embed {

// Whether any value but null could convert.
bool can_convert(Type from, Type to);

// Whether the type can hold it: times lie in the precision's years, and decimals have 38 digits.
bool in_range(Type type, const Datum& datum, Precision precision);

// A value as a host has it, or why there is none.
struct Cell {
  Type type;
  Datum datum;  // A time or a duration has its nanoseconds in `decimal`.
  const char* fault = nullptr;
  bool is_local = false;  // A time on the clock of the query's zone.

  static Cell of_nanos(Type type, Int128 nanos, bool is_local = false) {
    return {type, Datum::of_decimal(nanos), nullptr, is_local};
  }
};

// Converts the values of one column, in their order.
class Converter {
 public:
  Converter(Type type, const Zone& zone) : type_(type), zone_(zone) {}

  // Nothing if digits would be lost, text does not parse, or the value is out of range. A text
  // result lasts until the next call.
  std::optional<Datum> convert(const Cell& cell);
  // Why that gave nothing. The second adds the column, and what would accept the value.
  std::string misfit(const Cell& cell) const;
  std::string explain_misfit(const std::string& input, const std::string& column,
                             const Cell& cell) const;

  LocalTimes local_times;

 private:
  std::optional<Datum> convert_blob(Type from, const Datum& value);
  std::optional<Datum> parse(std::string_view text);
  std::optional<Datum> to_time(std::optional<WrittenTime> time);
  std::optional<Datum> to_duration(std::optional<Int128> nanos) const;

  Type type_;
  const Zone& zone_;
  std::string scratch_;
  std::unique_ptr<JsonReader> json_;  // Once it is needed.
};

}  // namespace flowjit::embed
