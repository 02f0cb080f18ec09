#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/value_text.h"
#include "io/source.h"

// Values as people and spreadsheets spell them.
namespace flowjit::io {

// Whether it stands for null in a column that is not a string.
bool is_null_marker(std::string_view text, const ReadOptions& options);
std::optional<bool> parse_bool(std::string_view text);
// Like 007, which is a code rather than a number.
bool has_leading_zero(std::string_view text);

// The currency or percent sign of an amount such as $9.50, or else nothing.
std::string_view unit_sign(std::string_view text);

// Whether a float would not keep the digits of a plain number: a whole one past 2^53, or one too
// large or too small, like 4071E999.
bool float_alters(std::string_view plain, double value);

// `text` as a plain number, such as -1234.5, if it is a number with this decimal mark.
std::optional<std::string> plain_number(std::string_view text, char mark);

struct NumberStyle {
  bool point = true;   // Whether a number may have a decimal point,
  bool comma = false;  // or a decimal comma.
  // The decimal mark to assume for `1.200` and for `1,200`, or 0 to refuse them.
  char lone_point = '.';
  char lone_comma = 0;

  static NumberStyle with_mark(char mark) { return {mark == '.', mark == ',', mark, mark}; }
  bool takes_plain_numbers() const { return point && lone_point == '.'; }
  std::optional<std::string> read(std::string_view text) const;
};

inline constexpr DateOrder kDateOrders[] = {DateOrder::DayFirst, DateOrder::MonthFirst,
                                            DateOrder::YearFirst};

struct SpelledTime {
  WrittenTime time;
  bool short_year = false;
  bool dotted = false;
};

// Such as 31/01/2024 14:05, 1/31/24 2:05 PM, 2024/01/31 or 31 Jan 2024. `order` counts only where
// neither a month's name nor a leading year of four digits shows it.
std::optional<SpelledTime> parse_spelled_time(std::string_view text, DateOrder order,
                                              const Zone& zone);

}  // namespace flowjit::io
