#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"

// Reading a time from text takes two steps: what is written, and then the instant that it means.
namespace flowjit {

struct WrittenTime {
  int64_t micros = 0;  // From 1970: in UTC or, if `is_local`, on the zone's clock.
  int16_t nanos = 0;   // More, below 1000.
  bool has_picos = false;
  bool is_local = false;
  bool has_unknown_zone = false;  // An abbreviation that could be any offset.

  bool is_finer_than_micros() const { return nanos != 0 || has_picos; }
  friend bool operator==(WrittenTime, WrittenTime) = default;
};

// Each takes the whole of `text` or gives nothing. `zone` knows its own abbreviations.
// ISO 8601, with T or a space, or a date alone.
std::optional<WrittenTime> read_iso_time(std::string_view text, const Zone& zone);
std::optional<WrittenTime> read_time(std::string_view text, std::string_view strftime_format,
                                     const Zone& zone);
// Why no text can be read with the format, if so.
std::optional<std::string> fault_of_time_format(std::string_view strftime_format);

// In the zone's ticks. A local time that the clock shows twice is the first; see LocalTimes.
std::optional<int64_t> instant_of(WrittenTime time, const Zone& zone);
// Why that gave nothing. It follows the value in a message.
std::string why_no_instant(WrittenTime time, const Zone& zone);

// Both steps.
std::optional<int64_t> parse_iso_time(std::string_view text, const Zone& zone);

// Parts that the readers share. Each consumes the front of `text`.
// "+02", "+0200", "+02:00" or "+00:53:28", in microseconds.
std::optional<int64_t> take_offset(std::string_view& text);
// The digits after a second's point.
void take_fraction(std::string_view& text, WrittenTime& time);
// Makes a local time an instant, by an abbreviation such as "CEST" in any letter case.
void apply_abbreviation(std::string_view abbreviation, const Zone& zone, WrittenTime& time);

}  // namespace flowjit
