#include <array>
#include <span>

#include "base/civil.h"
#include "base/value_text.h"
#include "io/inference/spelling.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kLongestTime = 64;

// Removes one of `names`, or three or more of its first letters. Returns its number from 1, or 0.
int take_name(std::string_view& text, std::span<const std::string_view> names) {
  size_t size = 0;
  while (size < text.size() && text[size] >= 'a' && text[size] <= 'z') ++size;
  for (size_t i = 0; i < names.size() && size >= 3; ++i) {
    if (!names[i].starts_with(text.substr(0, size))) continue;
    text.remove_prefix(size);
    return static_cast<int>(i + 1);
  }
  return 0;
}

bool take_any(std::string_view& text, std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (take(text, choice)) return true;
  }
  return false;
}

struct DatePart {
  int value = 0;
  size_t digits = 0;  // None in a month's name.
};

std::optional<DatePart> take_number(std::string_view& text, size_t most_digits) {
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > most_digits) return std::nullopt;
  DatePart part{0, digits.size()};
  for (const char digit : digits) part.value = part.value * 10 + (digit - '0');
  return part;
}

void append_two_digits(std::string& out, int value, char before) {
  if (before != 0) out += before;
  out += static_cast<char>('0' + value / 10);
  out += static_cast<char>('0' + value % 10);
}

// The places of the year, the month and the day.
std::array<int, 3> arrange(const std::array<DatePart, 3>& parts, DateOrder order) {
  if (parts[0].digits == 4) {
    order = DateOrder::YearFirst;
  } else if (parts[0].digits == 0) {
    order = DateOrder::MonthFirst;
  } else if (parts[1].digits == 0) {
    order = DateOrder::DayFirst;
  }
  if (order == DateOrder::YearFirst) return {0, 1, 2};
  return order == DateOrder::MonthFirst ? std::array{2, 0, 1} : std::array{2, 1, 0};
}

bool take_date(std::string_view& text, DateOrder order, std::string& iso, SpelledTime& out) {
  if (take_name(text, civil::kWeekdayNames) != 0) take_any(text, {", ", " "});
  std::array<DatePart, 3> parts;
  bool spaced = false;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) {
      out.dotted = text.starts_with('.');
      spaced |= text.starts_with(' ') || text.starts_with(',');
      if (!take_any(text, {"/", "-", ". ", ".", ", ", " ", "年", "月"})) return false;
    }
    const int month = take_name(text, civil::kMonthNames);
    const std::optional<DatePart> part = month != 0 ? DatePart{month, 0} : take_number(text, 4);
    if (!part) return false;
    parts[i] = *part;
  }
  take(text, "日");
  const auto places = arrange(parts, order);
  const DatePart year = parts[places[0]], month = parts[places[1]], day = parts[places[2]];
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
      day.digits > 2 || (spaced && month.digits != 0)) {
    return false;
  }
  out.short_year = year.digits == 2 && month.digits != 0;
  const int century = (year.digits == 4 ? year.value : civil::full_year(year.value)) / 100;
  append_two_digits(iso, century, 0);
  append_two_digits(iso, year.value % 100, 0);
  append_two_digits(iso, month.value, '-');
  append_two_digits(iso, day.value, '-');
  return true;
}

bool take_clock(std::string_view& text, std::string& iso) {
  const std::optional<DatePart> hour = take_number(text, 2);
  const std::optional<DatePart> minute = take(text, ":") ? take_number(text, 2) : std::nullopt;
  const std::optional<DatePart> second = take(text, ":") ? take_number(text, 2) : DatePart{0, 2};
  if (!hour || !minute || !second || minute->digits != 2 || second->digits != 2) return false;
  const std::string_view fraction = take_any(text, {".", ","}) ? take_digits(text) : "";
  take_any(text, {" ", "\u202F"});
  int hours = hour->value;
  if (const bool afternoon = take(text, "pm"); afternoon || take(text, "am")) {
    if (hours > 12) return false;
    hours = hours % 12 + (afternoon ? 12 : 0);
    take(text, " ");
  }
  append_two_digits(iso, hours, 'T');
  append_two_digits(iso, minute->value, ':');
  append_two_digits(iso, second->value, ':');
  if (!fraction.empty()) iso.append(1, '.').append(fraction);
  if (!text.empty()) iso.append(1, ' ').append(text);
  return true;
}

}  // namespace

std::optional<SpelledTime> parse_spelled_time(std::string_view text, DateOrder order,
                                              const Zone& zone) {
  if (text.size() > kLongestTime) return std::nullopt;
  char lowered[kLongestTime];
  for (size_t i = 0; i < text.size(); ++i) {
    lowered[i] = text[i] >= 'A' && text[i] <= 'Z' ? static_cast<char>(text[i] | 0x20) : text[i];
  }
  text = {lowered, text.size()};
  SpelledTime out;
  std::string iso;
  if (!take_date(text, order, iso, out)) return std::nullopt;
  if (!text.empty() && !(take_any(text, {", ", "  ", " ", "t", ":"}) && take_clock(text, iso))) {
    return std::nullopt;
  }
  const std::optional<WrittenTime> time = read_iso_time(iso, zone);
  if (!time) return std::nullopt;
  out.time = *time;
  return out;
}

}  // namespace flowjit::io
