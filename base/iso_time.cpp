#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/civil.h"
#include "base/value_text.h"

// ISO 8601 by fixed positions: cctz's general parser and formatter take ten times as long.
namespace flowjit {
namespace {

using civil::kHour;
using civil::kMinute;
using civil::kSecond;

// Fails every range check, even as the low half of a year.
constexpr unsigned kNotDigits = 100'000;

unsigned digit_of(char c) { return static_cast<unsigned char>(c) - unsigned{'0'}; }

unsigned two_digits(const char* at) {
  const unsigned tens = digit_of(at[0]);
  const unsigned ones = digit_of(at[1]);
  return tens < 10 && ones < 10 ? tens * 10 + ones : kNotDigits;
}

// Each `take_` consumes the front of `text`.

std::optional<int64_t> take_date(std::string_view& text) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const unsigned year = two_digits(&text[0]) * 100 + two_digits(&text[2]);
  const unsigned month = two_digits(&text[5]);
  const unsigned day = two_digits(&text[8]);
  if (year > 9999 || month - 1 >= 12 || day - 1 >= 31) return std::nullopt;
  const civil::Date date{std::chrono::year(static_cast<int>(year)), std::chrono::month(month),
                         std::chrono::day(day)};
  if (day > 28 && !date.ok()) return std::nullopt;
  text.remove_prefix(10);
  return civil::midnight_of(date);
}

// Digits past the sixth are cut off.
int64_t take_fraction(std::string_view& text) {
  if (text.size() < 2 || (text[0] != '.' && text[0] != ',') || digit_of(text[1]) > 9) return 0;
  static constexpr std::array<int64_t, 7> kWeights{0, 100'000, 10'000, 1'000, 100, 10, 1};
  int64_t micros = 0;
  size_t at = 1;
  for (; at < text.size() && digit_of(text[at]) < 10; ++at) {
    if (at < kWeights.size()) micros += digit_of(text[at]) * kWeights[at];
  }
  text.remove_prefix(at);
  return micros;
}

// "T09:30", "T09:30:15" or "T09:30:15.25".
std::optional<int64_t> take_clock(std::string_view& text) {
  if (text.size() < 6 || text[3] != ':') return std::nullopt;
  if (text[0] != 'T' && text[0] != ' ' && text[0] != 't') return std::nullopt;
  const unsigned hour = two_digits(&text[1]);
  const unsigned minute = two_digits(&text[4]);
  if (hour > 23 || minute > 59) return std::nullopt;
  text.remove_prefix(6);
  const int64_t clock = hour * kHour + minute * kMinute;
  if (text.size() < 3 || text[0] != ':') return clock;
  const unsigned second = two_digits(&text[1]);
  if (second > 59) return std::nullopt;
  text.remove_prefix(3);
  return clock + second * kSecond + take_fraction(text);
}

// "Z", "UTC", "+02", "+0200", "+02:00" or "+00:53:28", perhaps after a space.
std::optional<int64_t> parse_offset(std::string_view text) {
  if (text.starts_with(' ')) text.remove_prefix(1);
  if (text == "Z" || text == "z" || text == "UTC") return 0;
  if (text.size() < 3 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const bool behind = text[0] == '-';
  if (two_digits(&text[1]) > 23) return std::nullopt;
  int64_t offset = two_digits(&text[1]) * kHour;
  text.remove_prefix(3);
  for (const int64_t unit : {kMinute, kSecond}) {
    if (text.empty()) break;
    if (text[0] == ':') text.remove_prefix(1);
    if (text.size() < 2 || two_digits(&text[0]) > 59) return std::nullopt;
    offset += two_digits(&text[0]) * unit;
    text.remove_prefix(2);
  }
  if (!text.empty()) return std::nullopt;
  return behind ? -offset : offset;
}

constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
  }
  return pairs;
}();

char* write_pair(char* out, unsigned value) {
  std::memcpy(out, kDigitPairs[value].data(), 2);
  return out + 2;
}

char* write_field(char* out, char separator, unsigned value) {
  *out = separator;
  return write_pair(out + 1, value);
}

char* write_date(char* out, civil::Date date) {
  // A window's bounds may lie outside the years 1 to 9999.
  if (date.year() < std::chrono::year(0)) *out++ = '-';
  const auto year = static_cast<unsigned>(std::abs(static_cast<int>(date.year())));
  if (year > 9999) *out++ = static_cast<char>('0' + year / 10'000);
  out = write_pair(write_pair(out, year / 100 % 100), year % 100);
  out = write_field(out, '-', static_cast<unsigned>(date.month()));
  return write_field(out, '-', static_cast<unsigned>(date.day()));
}

char* write_clock(char* out, int64_t time_of_day) {
  const auto seconds = static_cast<unsigned>(time_of_day / kSecond);
  const auto micros = static_cast<unsigned>(time_of_day % kSecond);
  out = write_field(out, 'T', seconds / 3600);
  out = write_field(out, ':', seconds / 60 % 60);
  out = write_field(out, ':', seconds % 60);
  if (micros == 0) return out;
  out = write_field(out, '.', micros / 10'000);
  out = write_pair(write_pair(out, micros / 100 % 100), micros % 100);
  return micros % 1000 == 0 ? out - 3 : out;
}

}  // namespace

std::optional<int64_t> parse_iso_time(std::string_view text, const Zone& zone) {
  const auto midnight = take_date(text);
  if (!midnight) return std::nullopt;
  const auto clock = text.empty() ? 0 : take_clock(text);
  if (!clock) return std::nullopt;
  int64_t time = *midnight + *clock;
  if (text.empty()) {
    time = zone.from_local(time);
  } else if (text != "Z") {
    const auto offset = parse_offset(text);
    if (!offset) return std::nullopt;
    time -= *offset;
  }
  if (!fits_time(time)) return std::nullopt;
  return time;
}

char* write_time(char* out, int64_t time, const Zone& zone) {
  time = std::clamp(time, kMinTime - 2 * kMaxSpan, kMaxTime + 2 * kMaxSpan);
  const bool is_utc = zone.is_utc();
  // RFC 3339 has no seconds in offsets, as local mean times do; the clock part makes up for them.
  const int64_t minutes_ahead = is_utc ? 0 : (zone.to_local(time) - time) / kMinute;
  const int64_t local = time + minutes_ahead * kMinute;
  out = write_clock(write_date(out, civil::date_of(local)), civil::time_of_day(local));
  if (is_utc) {
    *out = 'Z';
    return out + 1;
  }
  const auto minutes = static_cast<unsigned>(std::abs(minutes_ahead));
  out = write_field(out, minutes_ahead < 0 ? '-' : '+', minutes / 60);
  return write_field(out, ':', minutes % 60);
}

}  // namespace flowjit
