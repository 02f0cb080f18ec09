#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/type.h"

// The text forms of values, shared by the language's conversions and the file formats.
namespace flowjit {

// Each takes the whole of `text` or gives nothing.
std::optional<int64_t> parse_int(std::string_view text);
std::optional<double> parse_float(std::string_view text);
// Nothing if digits other than zeros lie beyond `scale`.
std::optional<Int128> parse_decimal(std::string_view text, int scale);
// Rounds them instead, ties away from zero. `scale` may be negative.
std::optional<Int128> parse_rounded_decimal(std::string_view text, int scale);
// ISO 8601, with T or a space, or a date alone. Without an offset it is read in `zone`.
std::optional<int64_t> parse_iso_time(std::string_view text, const Zone& zone);
std::optional<int64_t> parse_time(std::string_view text, std::string_view strftime_format,
                                  const Zone& zone);

// A conversion of the format, such as "%j", that parse_time cannot read.
std::optional<std::string> unreadable_conversion(std::string_view strftime_format);
// In both directions %f is the fraction of the second, as in Python.
std::string format_time(int64_t time, std::string_view strftime_format, const Zone& zone);

// Each writes at most kMaxValueText bytes at `out` and returns their end.
inline constexpr size_t kMaxValueText = 48;
char* write_int(char* out, int64_t value);
char* write_float(char* out, double value);
char* write_decimal(char* out, Int128 value, int scale);
char* write_time(char* out, int64_t time, const Zone& zone);
char* write_duration(char* out, int64_t micros);  // In seconds.

}  // namespace flowjit
