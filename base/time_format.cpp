#include <chrono>
#include <string>

#include "base/arithmetic.h"
#include "base/value_text.h"
#include "base/zone_rules.h"

// strftime formats.
namespace flowjit {
namespace {

// Calls `visit` with each conversion ("%Y", "%-d", "%E3S") and each character between them.
template <typename Visit>
void for_each_piece(std::string_view format, Visit visit) {
  while (!format.empty()) {
    const size_t last = format[0] == '%' ? format.find_first_not_of("_-^#EO*:0123456789", 1) : 0;
    const std::string_view piece =
        last == std::string_view::npos ? format : format.substr(0, last + 1);
    visit(piece);
    format.remove_prefix(piece.size());
  }
}

bool is_conversion(std::string_view piece, std::string_view letters) {
  return piece.size() > 1 && letters.find(piece.back()) != std::string_view::npos;
}

}  // namespace

std::optional<std::string> unreadable_conversion(std::string_view strftime_format) {
  std::optional<std::string> found;
  // cctz would skip these and give a wrong date.
  for_each_piece(strftime_format, [&](std::string_view piece) {
    if (!found && is_conversion(piece, "jUWVGg")) found = piece;
  });
  return found;
}

std::optional<int64_t> parse_time(std::string_view text, std::string_view strftime_format,
                                  const Zone& zone) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;  // cctz would stop there.
  std::string format;
  bool is_absolute = false;
  for_each_piece(strftime_format, [&](std::string_view piece) {
    is_absolute = is_absolute || is_conversion(piece, "zs");
    format += piece == "%f" ? "%E*f" : is_conversion(piece, "z") ? "%Ez" : piece;
  });
  // cctz takes any year, and the count of microseconds must not wrap.
  cctz::time_point<std::chrono::duration<Int128, std::micro>> parsed;
  if (!cctz::parse(format, std::string(text), cctz::utc_time_zone(), &parsed)) return std::nullopt;
  const Int128 reading = parsed.time_since_epoch().count();
  if (reading < kMinTime - kMaxSpan || reading > kMaxTime + kMaxSpan) return std::nullopt;
  const auto local = static_cast<int64_t>(reading);
  const int64_t time = is_absolute ? local : zone.from_local(local);
  if (!fits_time(time)) return std::nullopt;
  return time;
}

std::string format_time(int64_t time, std::string_view strftime_format, const Zone& zone) {
  std::string format;
  for_each_piece(strftime_format, [&](std::string_view piece) {
    format += piece == "%f" ? "%E6f" : piece == "%:z" ? "%Ez" : piece;
  });
  const cctz::time_point<std::chrono::microseconds> instant{std::chrono::microseconds(time)};
  return cctz::format(format, instant, zone.rules().zone());
}

}  // namespace flowjit
