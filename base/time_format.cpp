#include "base/time_format.h"

#include "base/value_text.h"
#include "base/zone_rules.h"

namespace flowjit {

std::string format_time(int64_t time, std::string_view strftime_format, const Zone& zone) {
  const bool in_nanos = zone.precision().is_nanos();
  const std::string_view fraction = in_nanos ? "%E9f" : "%E6f";
  std::string format;
  while (!strftime_format.empty()) {
    const std::string_view piece = take_piece(strftime_format).text;
    format += piece == "%f" ? fraction : piece == "%:z" ? "%Ez" : piece;
  }
  const absl::Time instant = in_nanos ? absl::FromUnixNanos(time) : absl::FromUnixMicros(time);
  return absl::FormatTime(format, instant, zone.rules().zone());
}

}  // namespace flowjit
