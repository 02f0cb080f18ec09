#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/civil.h"
#include "base/value_text.h"
#include "base/zone_rules.h"

// ISO 8601 by fixed positions: Abseil's general parser and formatter take ten times as long.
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

// "T09:30", "T09:30:15" or "T09:30:15.25". "T24:00" is the next midnight.
bool take_clock(std::string_view& text, WrittenTime& clock) {
  if (text.size() < 6 || text[3] != ':') return false;
  if (text[0] != 'T' && text[0] != ' ' && text[0] != 't') return false;
  const unsigned hour = two_digits(&text[1]);
  const unsigned minute = two_digits(&text[4]);
  if (hour > 24 || minute > 59) return false;
  text.remove_prefix(6);
  clock.micros = hour * kHour + minute * kMinute;
  if (text.size() >= 3 && text[0] == ':') {
    const unsigned second = two_digits(&text[1]);
    if (second > 59) return false;
    clock.micros += second * kSecond;
    text.remove_prefix(3);
    if (text.size() >= 2 && (text[0] == '.' || text[0] == ',') && is_digit(text[1])) {
      text.remove_prefix(1);
      take_fraction(text, clock);
    }
  }
  return hour < 24 || clock == WrittenTime{civil::kDay};
}

// "+02:00", "CEST", "GMT+0200" or "+0200 CEST", perhaps after a space.
bool apply_zone(std::string_view text, const Zone& zone, WrittenTime& time) {
  constexpr size_t kLongestAbbreviation = 5;
  if (text.starts_with(' ')) text.remove_prefix(1);
  const std::string_view letters = civil::take_letters(text);
  if (text.empty()) {
    if (letters.empty() || letters.size() > kLongestAbbreviation ||
        civil::equal_letters(letters, "am") || civil::equal_letters(letters, "pm")) {
      return false;
    }
    apply_abbreviation(letters, zone, time);
    return true;
  }
  if (!letters.empty() && !civil::equal_letters(letters, "utc") &&
      !civil::equal_letters(letters, "gmt")) {
    return false;
  }
  const std::optional<int64_t> offset = take_offset(text);
  time.micros -= offset.value_or(0);
  if (text.size() > 1 && text.size() <= 1 + kLongestAbbreviation && text[0] == ' ') {
    text.remove_prefix(1);
    civil::take_letters(text);
  }
  return offset && text.empty();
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

char* write_clock(char* out, int64_t time_of_day, unsigned nanos) {
  const auto seconds = static_cast<unsigned>(time_of_day / kSecond);
  const auto micros = static_cast<unsigned>(time_of_day % kSecond);
  out = write_field(out, 'T', seconds / 3600);
  out = write_field(out, ':', seconds / 60 % 60);
  out = write_field(out, ':', seconds % 60);
  if (micros == 0 && nanos == 0) return out;
  out = write_field(out, '.', micros / 10'000);
  out = write_pair(write_pair(out, micros / 100 % 100), micros % 100);
  if (nanos == 0) return micros % 1000 == 0 ? out - 3 : out;
  return write_field(out, static_cast<char>('0' + nanos / 100), nanos % 100);
}

}  // namespace

void take_fraction(std::string_view& text, WrittenTime& time) {
  static constexpr std::array<unsigned, 9> kWeights{100'000, 10'000, 1000, 100, 10, 1, 100, 10, 1};
  size_t at = 0;
  for (; at < text.size() && digit_of(text[at]) < 10; ++at) {
    if (at < 6) {
      time.micros += digit_of(text[at]) * kWeights[at];
    } else if (at < kWeights.size()) {
      time.nanos = static_cast<int16_t>(time.nanos + digit_of(text[at]) * kWeights[at]);
    } else {
      time.has_picos |= text[at] != '0';
    }
  }
  text.remove_prefix(at);
}

std::optional<int64_t> take_offset(std::string_view& text) {
  if (text.size() < 3 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const bool behind = text[0] == '-';
  if (two_digits(&text[1]) > 23) return std::nullopt;
  int64_t offset = two_digits(&text[1]) * kHour;
  text.remove_prefix(3);
  for (const int64_t unit : {kMinute, kSecond}) {
    const size_t colon = text.starts_with(':') ? 1 : 0;
    if (text.size() < colon + 2 || two_digits(&text[colon]) > 59) break;
    offset += two_digits(&text[colon]) * unit;
    text.remove_prefix(colon + 2);
  }
  return behind ? -offset : offset;
}

std::optional<WrittenTime> read_iso_time(std::string_view text, const Zone& zone) {
  const auto midnight = take_date(text);
  WrittenTime time;
  if (!midnight || (!text.empty() && !take_clock(text, time))) return std::nullopt;
  time.micros += *midnight;
  time.is_local = text.empty();
  if (!time.is_local && text != "Z" && !apply_zone(text, zone, time)) return std::nullopt;
  return time;
}

char* write_time(char* out, int64_t ticks, const Zone& zone) {
  constexpr TimeRange kWritable{kMicros.times().first - 2 * kMicros.max_span(),
                                kMicros.times().last + 2 * kMicros.max_span()};
  const int64_t time = kWritable.clamp(zone.precision().to_micros(ticks));
  const int64_t nanos = zone.precision().is_nanos() ? floor_mod<int64_t>(ticks, 1000) : 0;
  const bool is_utc = zone.is_utc();
  // RFC 3339 has no seconds in offsets, as local mean times do; the clock part makes up for them.
  const int64_t minutes_ahead = is_utc ? 0 : zone.rules().at(time).offset / kMinute;
  const int64_t local = time + minutes_ahead * kMinute;
  out = write_clock(write_date(out, civil::date_of(local)), civil::time_of_day(local),
                    static_cast<unsigned>(nanos));
  if (is_utc) {
    *out = 'Z';
    return out + 1;
  }
  const auto minutes = static_cast<unsigned>(std::abs(minutes_ahead));
  out = write_field(out, minutes_ahead < 0 ? '-' : '+', minutes / 60);
  return write_field(out, ':', minutes % 60);
}

}  // namespace flowjit
