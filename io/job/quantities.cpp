#include "io/job/quantities.h"
#include "base/unicode.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

namespace flowjit::job {
namespace {

using Units = std::map<std::string, int64_t>;

// Small enough to add to a clock that counts nanoseconds.
constexpr double kMostAmount = 0x1p52;

std::optional<int64_t> parse_amount(std::string_view text, const Units& units) {
  double count = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
  const auto unit = units.find(std::string(end, text.end()));
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  const double amount = count * static_cast<double>(unit->second);
  return amount >= 0 && amount <= kMostAmount ? std::optional<int64_t>(std::llround(amount))
                                              : std::nullopt;
}

}  // namespace

std::string count_text(uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string bytes_text(uint64_t bytes) {
  if (bytes < 1000) return count_text(bytes, "byte");
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    size /= 1000;
    if (size < 999.95) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} TB", size / 1000);
}

std::string rate_text(double per_second) {
  if (per_second >= 1e6) return fmt::format("{:.1f}M", per_second / 1e6);
  if (per_second >= 1e4) return fmt::format("{:.0f}k", per_second / 1e3);
  return fmt::format("{:.0f}", per_second);
}

std::string seconds_text(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

std::optional<int64_t> parse_duration(std::string_view text) {
  constexpr int64_t kSecond = 1'000'000;
  return parse_amount(text, {{"us", 1},
                             {"ms", 1'000},
                             {"s", kSecond},
                             {"m", 60 * kSecond},
                             {"h", 3'600 * kSecond},
                             {"d", 86'400 * kSecond}});
}

std::optional<int64_t> parse_size(std::string_view text) {
  Units units{{"", 1}, {"b", 1}};
  int64_t decimal = 1;
  int64_t binary = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix + "b"] = decimal *= 1000;
    units[prefix] = units[prefix + "ib"] = binary *= 1024;
  }
  return parse_amount(fold_case(text), units);
}

}  // namespace flowjit::job
