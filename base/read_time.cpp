#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/civil.h"
#include "base/time_format.h"
#include "base/value_text.h"
#include "base/written_time.h"

// Reads what strftime writes. No library does: Abseil's %Y takes all the digits of 20220614, and
// strptime skips %Z, %G and %V, and has no fraction.
namespace flowjit {
namespace {

constexpr std::string_view kNumbers = "CdeGgHIjklMmSUuVWwYy";
constexpr std::string_view kOtherConversions = "%AaBbfhnPpstZz";

// What a conversion is short for, in the C locale.
std::string_view expansion_of(char letter) {
  constexpr auto kShorthands = std::to_array<std::pair<char, std::string_view>>({
      {'c', "%a %b %e %H:%M:%S %Y"},
      {'D', "%m/%d/%y"},
      {'F', "%Y-%m-%d"},
      {'R', "%H:%M"},
      {'r', "%I:%M:%S %p"},
      {'T', "%H:%M:%S"},
      {'X', "%H:%M:%S"},
      {'x', "%m/%d/%y"},
  });
  for (const auto& [shorthand, expansion] : kShorthands) {
    if (shorthand == letter) return expansion;
  }
  return {};
}

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

class FormatReader {
 public:
  explicit FormatReader(std::string_view text) : text_(text) { skip_spaces(); }

  bool read(std::string_view format) {
    while (!format.empty()) {
      const FormatPiece piece = take_piece(format);
      std::string_view rest = format;
      // Only their widths tell the numbers of "20220614" apart.
      const bool is_number = is_one_of(piece.letter, kNumbers);
      crowded_ = is_number && piece.text.find('-') == std::string_view::npos &&
                 (after_number_ || (!rest.empty() && is_one_of(take_piece(rest).letter, kNumbers)));
      if (!(piece.letter != 0 ? convert(piece) : match(piece.text[0]))) return false;
      after_number_ = is_number;
    }
    return true;
  }

  std::optional<WrittenTime> finish(const Zone& zone) {
    skip_spaces();
    if (twelve_hours_) hour_ %= 12;
    if (twelve_hours_ && afternoon_) hour_ += 12;
    const std::optional<std::chrono::sys_days> day = date();
    const bool past_midnight = minute_ != 0 || second_ != 0 || fraction_ != WrittenTime{};
    if (!text_.empty() || !day || (hour_ == 24 && past_midnight)) return std::nullopt;
    WrittenTime time = fraction_;
    time.micros += epoch_seconds_ ? *epoch_seconds_ * civil::kSecond
                                  : civil::midnight_of(*day) + hour_ * civil::kHour +
                                        minute_ * civil::kMinute + second_ * civil::kSecond -
                                        offset_.value_or(0);
    time.is_local = !epoch_seconds_ && !offset_;
    if (time.is_local && !abbreviation_.empty()) apply_abbreviation(abbreviation_, zone, time);
    return time;
  }

 private:
  static constexpr int kUnset = -1;

  void skip_spaces() {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
  }

  bool match(char wanted) {
    if (is_one_of(wanted, " \t\r\n")) {
      skip_spaces();
      return true;
    }
    if (!text_.starts_with(wanted)) return false;
    text_.remove_prefix(1);
    return true;
  }

  bool number(int& value, size_t width, int least, int most, size_t fewest_digits = 1) {
    size_t at = 0;
    while (at + 1 < width && at < text_.size() && text_[at] == ' ') ++at;
    const size_t begin = at;
    for (value = 0; at < std::min(width, text_.size()) && is_digit(text_[at]); ++at) {
      value = value * 10 + (text_[at] - '0');
    }
    text_.remove_prefix(at);
    return at - begin >= fewest_digits && (!crowded_ || at == width) && least <= value &&
           value <= most;
  }

  bool word(std::string_view wanted) {
    if (!civil::equal_letters(text_.substr(0, wanted.size()), wanted)) return false;
    text_.remove_prefix(wanted.size());
    return true;
  }

  // Whole, or by its first three letters. They count from 1.
  bool name(int& value, std::span<const std::string_view> names) {
    value = 0;
    return std::ranges::any_of(names, [&](std::string_view each) {
      ++value;
      return word(each) || word(each.substr(0, 3));
    });
  }

  bool fraction() {
    const size_t size = text_.size();
    take_fraction(text_, fraction_);
    return text_.size() < size;
  }

  bool seconds_since_epoch() {
    constexpr int64_t kFar = 1'000'000'000'000;
    const size_t end = std::min(text_.find_first_not_of("0123456789", 1), text_.size());
    epoch_seconds_ = parse_int(text_.substr(0, end));
    text_.remove_prefix(end);
    return epoch_seconds_ && *epoch_seconds_ > -kFar && *epoch_seconds_ < kFar;
  }

  bool offset() {
    offset_ = word("z") ? 0 : take_offset(text_);
    return offset_.has_value();
  }

  // Zones that have no letters are written as "+03".
  bool zone_name() {
    abbreviation_ = civil::take_letters(text_);
    const bool is_greenwich = abbreviation_ == "UTC" || abbreviation_ == "GMT";
    if (abbreviation_.empty()) return offset();
    return !is_greenwich || !(text_.starts_with('+') || text_.starts_with('-')) || offset();
  }

  bool convert(FormatPiece piece) {
    switch (piece.letter) {
      case 'Y':  // Two digits are more likely a wrong format than the year 24.
        return number(year_, 4, 0, 9999, 3);
      case 'y':
        return number(short_year_, 2, 0, 99);
      case 'C':
        return number(century_, 2, 0, 99);
      case 'G':
        return number(iso_year_, 4, 0, 9999, 3);
      case 'g':
        return number(iso_year_, 2, 0, 99) && (iso_year_ = civil::full_year(iso_year_)) > 0;
      case 'm':
        return number(month_, 2, 1, 12);
      case 'B':
      case 'b':
      case 'h':
        return name(month_, civil::kMonthNames);
      case 'd':
      case 'e':
        return number(day_, 2, 1, 31);
      case 'j':
        return number(day_of_year_, 3, 1, 366);
      case 'U':
      case 'V':
      case 'W':
        week_kind_ = piece.letter;
        return number(week_, 2, piece.letter == 'V' ? 1 : 0, 53);
      case 'A':
      case 'a':
        return name(weekday_, civil::kWeekdayNames);
      case 'u':
        return number(weekday_, 1, 1, 7);
      case 'w':
        return number(weekday_, 1, 0, 6);
      case 'H':
      case 'k':
        return number(hour_, 2, 0, 24);
      case 'I':
      case 'l':
        twelve_hours_ = true;
        return number(hour_, 2, 1, 12);
      case 'P':
      case 'p':
        // "%H:%M %p" is a common slip for %I.
        twelve_hours_ |= hour_ >= 1 && hour_ <= 12;
        afternoon_ = word("pm");
        return afternoon_ || word("am");
      case 'M':
        return number(minute_, 2, 0, 59);
      case 'S':
        return number(second_, 2, 0, 60);
      case 'f':
        return fraction();
      case 's':
        return seconds_since_epoch();
      case 'z':
        return offset();
      case 'Z':
        return zone_name();
      case 'n':
      case 't':
        return match(' ');
      case '%':
        return match('%');
      default:
        return !expansion_of(piece.letter).empty() && read(expansion_of(piece.letter));
    }
  }

  std::chrono::year year() const {
    if (year_ != kUnset) return std::chrono::year(year_);
    if (century_ != kUnset) return std::chrono::year(century_ * 100 + std::max(short_year_, 0));
    if (short_year_ != kUnset) return std::chrono::year(civil::full_year(short_year_));
    return std::chrono::year(iso_year_ != kUnset ? iso_year_ : 1970);
  }

  // Without a weekday, the week's first day.
  std::optional<std::chrono::sys_days> day_of_week() const {
    using namespace std::chrono;
    const weekday first = week_kind_ == 'U' ? Sunday : Monday;
    const days into = weekday_ == kUnset ? days(0) : weekday(weekday_) - first;
    if (week_kind_ != 'V') return sys_days(year() / January / first[1]) + weeks(week_ - 1) + into;
    // An ISO week belongs to the year of its Thursday.
    const std::chrono::year owner = iso_year_ != kUnset ? std::chrono::year(iso_year_) : year();
    const sys_days thursday = sys_days(owner / January / Thursday[1]) + weeks(week_ - 1);
    if (civil::Date(thursday).year() != owner) return std::nullopt;
    return thursday - days(3) + into;
  }

  std::optional<std::chrono::sys_days> date() const {
    using namespace std::chrono;
    if (day_ == kUnset && day_of_year_ != kUnset) {
      const sys_days day = sys_days(year() / 1 / 1) + days(day_of_year_ - 1);
      return civil::Date(day).year() == year() ? std::optional(day) : std::nullopt;
    }
    if (day_ == kUnset && week_ != kUnset) return day_of_week();
    const civil::Date date = year() / month_ / std::max(day_, 1);
    return date.ok() ? std::optional(sys_days(date)) : std::nullopt;
  }

  std::string_view text_;
  bool after_number_ = false;
  bool crowded_ = false;

  int year_ = kUnset, short_year_ = kUnset, century_ = kUnset, iso_year_ = kUnset;
  int month_ = 1, day_ = kUnset, day_of_year_ = kUnset;
  int week_ = kUnset, weekday_ = kUnset;
  char week_kind_ = 0;
  int hour_ = 0, minute_ = 0, second_ = 0;
  bool twelve_hours_ = false, afternoon_ = false;
  WrittenTime fraction_;
  std::optional<int64_t> epoch_seconds_;
  std::optional<int64_t> offset_;
  std::string_view abbreviation_;
};

}  // namespace

std::optional<std::string> fault_of_time_format(std::string_view strftime_format) {
  while (!strftime_format.empty()) {
    const auto [text, letter] = take_piece(strftime_format);
    if (letter == 0 || is_one_of(letter, kNumbers) || is_one_of(letter, kOtherConversions) ||
        !expansion_of(letter).empty()) {
      continue;
    }
    return fmt::format("%{} is no part of a time format; write as for strftime, as in {}",
                       letter > ' ' ? letter : '?', "\"%Y-%m-%d %H:%M:%S.%f\"");
  }
  return std::nullopt;
}

std::optional<WrittenTime> read_time(std::string_view text, std::string_view strftime_format,
                                     const Zone& zone) {
  FormatReader reader(text);
  return reader.read(strftime_format) ? reader.finish(zone) : std::nullopt;
}

}  // namespace flowjit
