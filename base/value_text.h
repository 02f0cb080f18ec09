#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/type.h"
#include "base/written_time.h"

// The text forms of values, shared by the language's conversions and the file formats.
namespace flowjit {

// What stands for null in a column that is not a string.
bool is_null_word(std::string_view text);

// Each takes the whole of `text` or gives nothing.
std::optional<int64_t> parse_int(std::string_view text);
std::optional<double> parse_float(std::string_view text);
// Nothing if digits other than zeros lie beyond `scale`.
std::optional<Int128> parse_decimal(std::string_view text, int scale);
// Rounds them instead, ties away from zero. `scale` may be negative.
std::optional<Int128> parse_rounded_decimal(std::string_view text, int scale);
// %f is the fraction of the second, as in Python, with all the digits of the precision.
std::string format_time(int64_t time, std::string_view strftime_format, const Zone& zone);

// Each writes at most kMaxValueText bytes at `out` and returns their end.
inline constexpr size_t kMaxValueText = 48;
char* write_int(char* out, int64_t value);
char* write_float(char* out, double value);
char* write_decimal(char* out, Int128 value, int scale);
char* write_time(char* out, int64_t time, const Zone& zone);
char* write_duration(char* out, int64_t ticks, Precision precision);  // In seconds.

}  // namespace flowjit
