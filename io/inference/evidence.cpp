#include "io/inference/evidence.h"

#include <fmt/format.h>

#include "base/civil.h"
#include "base/epoch.h"
#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

// After this many words a column is text, and its other values need a look only if it is ordered.
constexpr size_t kEnoughWords = 50;

bool has(std::string_view text, std::string_view characters) {
  return std::ranges::find_first_of(text, characters) != text.end();
}

bool is_whole(std::string_view plain) {
  if (!take(plain, "-")) take(plain, "+");
  return !take_digits(plain).empty() && plain.empty();
}

// As in 09:30:00.123456789, whatever stands around it.
bool has_finer_fraction(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return false;
  text.remove_prefix(colon + 1);
  take_digits(text);
  if (take(text, ":")) take_digits(text);
  if (!take(text, ".") && !take(text, ",")) return false;
  return take_digits(text).find_first_not_of('0', 6) != std::string_view::npos;
}

}  // namespace

std::string Evidence::Example::says(const Context& context, std::string_view claim) const {
  return fmt::format("{} at {} {}", in_quotes(text), context.describe(label), claim);
}

void Evidence::Seen::keep_first(std::optional<Example>& example) const {
  constexpr size_t kKept = 256;
  if (!example) example = {std::string(text.substr(0, kKept)), label};
}

void Evidence::observe(std::string_view text, Cell::Kind kind, int64_t label) {
  const Seen seen{trimmed(text), label};
  if (kind == Cell::Bare && !seen.text.empty()) {
    ++texts_;
    indented_ += is_blank(text.front());
    if (seen.text.size() < text.size()) Seen{text, label}.keep_first(padded_);
  }
  if (words_ >= kEnoughWords && !is_named_) return;
  if (is_null_marker(seen.text, spec_->options)) {
    has_markers_ |= !seen.text.empty();
    return;
  }
  ++values_;
  times_.finer |= has_finer_fraction(seen.text);
  if (words_ >= kEnoughWords && civil::is_letter(seen.text[0]) && !has(seen.text, " -/") &&
      time_format_.empty())
    return;
  const bool is_bool = kind != Cell::JsonString && parse_bool(seen.text);
  const bool is_number = observe_number(seen, kind, spec_->options.decimal_mark);
  const bool is_time = observe_time(seen, is_number);
  bools_ += is_bool;
  numbers_.count += is_number;
  times_.count += is_time;
  words_ += !is_bool && !is_number && !is_time;
  amounts_ += is_named_ && !is_number && !is_time && !unit_sign(seen.text).empty();
  if (!is_number) seen.keep_first(numbers_.other);
  if (!is_time) seen.keep_first(times_.other);
}

bool Evidence::observe_number(Seen seen, Cell::Kind kind, char mark) {
  constexpr size_t kShortestPhoneNumber = 9;
  const std::string_view text = seen.text;
  const bool whole = is_whole(text);
  if (whole || parse_float(text)) {
    if (whole && text[0] == '+' && text.size() >= kShortestPhoneNumber) {
      seen.keep_first(numbers_.unusual);
      seen.keep_first(numbers_.maybe_id);
    }
    const bool has_digits = is_digit(text.back()) || text.back() == '.';
    numbers_.in_strings |= kind == Cell::JsonString && has_digits;
    const bool might_be_grouped = text.size() > 4 && text[text.size() - 4] == '.';
    if (whole || kind == Cell::JsonToken || (mark != ',' && !might_be_grouped) || !has_digits) {
      numbers_.fractions |= !whole;
      numbers_.by_comma &= whole || !has(text, ".");
      if (has_digits) observe_value(seen, text, kind != Cell::JsonToken);
      return true;
    }
  }
  if (!observe_spelled_number(seen, mark)) return false;
  numbers_.in_strings |= kind == Cell::JsonString;
  return true;
}

bool Evidence::observe_spelled_number(Seen seen, char mark) {
  const std::string_view text = seen.text;
  const auto by_point = mark != ',' ? plain_number(text, '.') : std::nullopt;
  const auto by_comma = mark != '.' ? plain_number(text, ',') : std::nullopt;
  if (!by_point && !by_comma) return false;
  const std::string& plain = by_point ? *by_point : *by_comma;
  numbers_.by_point &= by_point.has_value();
  numbers_.by_comma &= by_comma.has_value();
  numbers_.commas |= has(text, ",");
  observe_value(seen, plain, true);
  if (by_point && by_comma && *by_point != *by_comma) {
    seen.keep_first(has(text, ",") ? numbers_.lone_comma : numbers_.lone_point);
    return true;
  }
  numbers_.fractions |= !is_whole(plain);
  numbers_.grouped_by_point |= by_point && has(text, ",");
  numbers_.grouped_by_comma |= by_comma && has(text, ".");
  // 192.168.100.200 and 555 123 456 are more often addresses and phone numbers.
  const bool odd_groups = is_whole(plain) && has(text, ". ") && mark == 0;
  if (odd_groups) seen.keep_first(numbers_.maybe_id);
  if (odd_groups || text.ends_with(')') || text.ends_with('-')) seen.keep_first(numbers_.unusual);
  return true;
}

void Evidence::observe_value(Seen seen, std::string_view plain, bool is_spelled_freely) {
  constexpr size_t kDigitsOfAFloat = 15;
  if (has_leading_zero(plain)) seen.keep_first(numbers_.leading_zero);
  const bool is_long = plain.size() > kDigitsOfAFloat;
  if (is_long && is_whole(plain) && !parse_int(plain)) seen.keep_first(numbers_.too_long);
  if (!is_named_ && !is_long && !has(plain, "eE")) return;
  const double value = parse_float(plain).value_or(0);
  if (float_alters(plain, value)) seen.keep_first(numbers_.altered);
  if (!is_named_) return;
  if (is_spelled_freely)
    numbers_.spellings.emplace_back(value, std::hash<std::string_view>()(seen.text));
  if (numbers_.count == 0 || numbers_.hour_stamp || is_long ||
      plain.find('.') < plain.size() - std::min<size_t>(plain.size(), 7)) {
    observe_epoch(seen, plain);
  }
}

void Evidence::observe_epoch(Seen seen, std::string_view plain) {
  constexpr int kScale = 9;
  const EpochNumber number{parse_decimal(plain, kScale).value_or(0), kScale};
  if (numbers_.count == 0) {
    numbers_.epoch_unit = number.likely_unit();
    seen.keep_first(numbers_.hour_stamp);
  }
  if (numbers_.hour_stamp && !number.reads_as_hour_stamp()) numbers_.hour_stamp.reset();
  numbers_.finer_epoch |= !numbers_.finer_epoch && number.is_finer_than_micros();
  numbers_.finer_duration |= number.digits % 1000 != 0;
}

bool Evidence::observe_instant(Seen seen, WrittenTime time) {
  if (!kMicros.times().holds(time.micros)) return false;
  times_.finer |= time.is_finer_than_micros();
  if (time.has_unknown_zone) seen.keep_first(times_.unknown_zone);
  return true;
}

bool Evidence::observe_time(Seen seen, bool is_number) {
  const SourceSpec& spec = *spec_;
  if (!time_format_.empty()) {
    const auto time =
        time_format_ == "%s" ? std::nullopt : read_time(seen.text, time_format_, spec.zone);
    return time && observe_instant(seen, *time);
  }
  if (is_number) return false;
  if (const auto time = read_iso_time(seen.text, spec.zone)) return observe_instant(seen, *time);
  std::array<std::optional<SpelledTime>, std::size(kDateOrders)> readings;
  const SpelledTime* first = nullptr;
  for (size_t i = 0; i < readings.size(); ++i) {
    const DateOrder given = spec.options.date_order;
    if (given != DateOrder::Unknown && given != kDateOrders[i]) continue;
    readings[i] = parse_spelled_time(seen.text, kDateOrders[i], spec.zone);
    if (!readings[i]) continue;
    if (first == nullptr) first = &*readings[i];
    if (readings[i]->time != first->time) seen.keep_first(times_.varying);
  }
  if (first == nullptr || !observe_instant(seen, first->time)) return false;
  for (size_t i = 0; i < readings.size(); ++i) {
    const auto& next = readings[(i + 1) % readings.size()];
    times_.by_order[i] &= readings[i].has_value();
    times_.like_next_order[i] &= readings[i] && next && readings[i]->time == next->time;
  }
  times_.dotted |= first->dotted;
  if (first->short_year) seen.keep_first(times_.short_year);
  return true;
}

bool Evidence::needs_mark(char mark) const {
  return !numbers_.other && !numbers_.leading_zero && !numbers_.too_long && !numbers_.unusual &&
         numbers_.fractions && numbers_.by_point == (mark == '.') &&
         numbers_.by_comma == (mark == ',');
}

void Evidence::choose_number_style(const Context& context, Field& field) const {
  NumberStyle& style = field.numbers;
  if (const char mark = context.spec.options.decimal_mark) {
    style = NumberStyle::with_mark(mark);
    return;
  }
  const bool semicolons = context.delimiter == ';';
  if (numbers_.by_comma && !numbers_.by_point) {
    style = {.point = false, .comma = true, .lone_point = ',', .lone_comma = ','};
  } else if (numbers_.by_point && !numbers_.by_comma) {
    style.comma = semicolons;
    style.lone_comma = !semicolons || numbers_.grouped_by_point ? '.' : 0;
  } else {
    style.comma = semicolons;
    const bool commas = context.decimal_commas || (semicolons && numbers_.commas);
    if (commas && context.delimiter != ',') style.lone_point = 0;
    if (semicolons && (context.decimal_commas || !context.decimal_points)) style.lone_comma = ',';
  }
  const auto& doubtful = style.lone_comma == 0 && numbers_.lone_comma ? numbers_.lone_comma
                         : style.lone_point == 0                      ? numbers_.lone_point
                                                                      : std::nullopt;
  if (doubtful) {
    field.number_doubt = doubtful->says(context, kNumberDoubt);
  } else if (!numbers_.by_point && !numbers_.by_comma && !semicolons && !field.declared) {
    field.number_doubt = "it has both decimal points and decimal commas; give --decimal-mark";
  }
}

void Evidence::choose_date_order(const Context& context, Field& field) const {
  const auto& possible = times_.by_order;
  size_t count = 0;
  bool agree = true;
  for (size_t i = 0; i < possible.size(); ++i) {
    if (!possible[i]) continue;
    if (++count == 1) field.date_order = kDateOrders[i];
    agree &= !possible[(i + 1) % possible.size()] || times_.like_next_order[i];
  }
  // Nobody writes the month first with dots.
  if (count == 1 || (times_.dotted && possible[0])) return;
  field.date_order = context.spec.options.date_order;
  if (count == 0) {
    field.time_doubt =
        "some of its dates have the day first and some the month; give "
        "--date-order, and --rejects FILE for the others";
  } else if (!agree) {
    field.time_doubt = times_.varying->says(context, kDateDoubt);
  }
}

Type Evidence::number_type(const NumberStyle& style) const {
  const bool fractions = numbers_.fractions || (numbers_.lone_point && style.lone_point != ',') ||
                         (numbers_.lone_comma && style.lone_comma != '.');
  return fractions ? kFloat : numbers_.too_long ? decimal_type(0) : kInt;
}

std::string Evidence::find_merged() const {
  auto sorted = numbers_.spellings;
  std::ranges::sort(sorted);
  const auto merged = std::ranges::adjacent_find(sorted, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second != b.second;
  });
  return merged == sorted.end() ? "" : fmt::format("it spells {} in two ways", merged->first);
}

void Evidence::conclude_number(const Context& context, Field& field) const {
  Column& column = field.column;
  const NumberStyle& style = field.numbers;
  const Type type = number_type(style);
  if (const auto& code = numbers_.leading_zero ? numbers_.leading_zero : numbers_.too_long) {
    column.hint = code->says(
        context, fmt::format("has a leading zero or too many digits; to read numbers, declare {}",
                             declaration(context.spec, column.name,
                                         type == kFloat ? kFloat : decimal_type(0))));
    if (!numbers_.leading_zero) column.likely = type;
    return;
  }
  // Between commas, "1,5" is as often a list.
  const bool maybe_lists = !style.point && context.spec.options.decimal_mark == 0 &&
                           context.delimiter != ';' && context.delimiter != '\t' &&
                           !numbers_.grouped_by_comma;
  if (!field.number_doubt.empty()) {
    column.hint = field.number_doubt;
  } else if (maybe_lists) {
    column.hint = "its values may be lists; if they are numbers, give --decimal-mark ,";
  } else if (numbers_.unusual && !(style.lone_point == ',' && numbers_.fractions)) {
    column.hint = numbers_.unusual->says(context, "may not be a number; if it is, declare " +
                                                      declaration(context.spec, column.name, type));
  } else if (!numbers_.in_strings) {
    column.type = type;
    return;
  }
  column.likely = type;
}

void Evidence::conclude_time(const Context& context, Field& field) const {
  Column& column = field.column;
  if (!field.time_doubt.empty()) {
    column.hint = field.time_doubt;
  } else if (times_.unknown_zone) {
    column.hint = times_.unknown_zone->says(
        context, why_no_instant({.has_unknown_zone = true}, context.spec.zone));
  } else if (times_.short_year && context.spec.options.date_order == DateOrder::Unknown) {
    column.hint =
        times_.short_year->says(context, "may not be a date; if it is, give --date-order");
  } else {
    column.type = kTime;
    return;
  }
  column.likely = kTime;
}

void Evidence::conclude_text(const Context& context, Field& field) const {
  Column& column = field.column;
  const bool times = times_.count > numbers_.count;
  // As text, $9.50 would be more than $100.
  if (amounts_ > 0 && 2 * (amounts_ + numbers_.count) >= values_) column.likely = kFloat;
  if (numbers_.count + times_.count == 0) {
    column.hint = numbers_.other->says(context, "is neither a number nor a time");
    const std::string& text = numbers_.other->text;
    if (has(text, "0123456789") && has(text, "/:-")) {
      column.hint += time_format_.empty() ? "; for a time, give --time-format"
                                          : " in the --time-format; `parse_time` reads another";
    }
    return;
  }
  const Type type = times ? kTime : number_type(field.numbers);
  // One word among numbers is a bad value, and does not make them words.
  if (2 * std::max(times_.count, numbers_.count) >= values_ && (times || !numbers_.leading_zero)) {
    column.likely = type;
    column.misfit = (times ? times_.other : numbers_.other)
                        ->says(context, times ? "is not a time" : "is not a number");
  }
  column.hint = (times ? times_.other : numbers_.other)
                    ->says(context, fmt::format("is not {}; to set such rows aside, declare {} and "
                                                "give --rejects FILE",
                                                times ? "a time" : "a number",
                                                declaration(context.spec, column.name, type)));
}

void Evidence::conclude(const Context& context, Field& field) const {
  Column& column = field.column;
  choose_number_style(context, field);
  choose_date_order(context, field);
  field.padded = texts_ > 1 && indented_ == texts_;
  column.guessed = !field.declared;
  column.has_markers = has_markers_;
  column.finer_than_micros =
      times_.finer || (column.type == kDuration ? numbers_.finer_duration : numbers_.finer_epoch);
  field.epoch_unit = numbers_.epoch_unit;
  if (numbers_.hour_stamp && time_format_.empty()) {
    field.epoch_doubt = numbers_.hour_stamp->says(
        context,
        "may be a date and an hour, or seconds since 1970; give --time-format %Y%m%d%H, or read it "
        "as an int and write `from_epoch(n, 1s)`");
  }
  if (!field.declared && values_ > 0) {
    column.type = kString;
    if (bools_ == values_) {
      column.type = kBool;
    } else if (!times_.other) {
      conclude_time(context, field);
    } else if (!numbers_.other) {
      conclude_number(context, field);
    } else {
      conclude_text(context, field);
    }
  }
  if (column.type != kTime && !time_format_.empty() && time_format_ != "%s" && times_.other) {
    field.epoch_doubt = times_.other->says(
        context,
        fmt::format(
            "is not a time in the --time-format; to set such rows aside, declare {} and give "
            "--rejects FILE, or for a count since 1970, use `from_epoch`",
            declaration(context.spec, column.name, kTime)));
  }
  if (const Type type = column.likely.value_or(column.type); column.guessed && type != kTime) {
    if (numbers_.maybe_id) {
      column.altered = numbers_.maybe_id->says(context, "may be no number");
    } else if (numbers_.altered && type != kInt) {
      column.altered = numbers_.altered->says(context, "would change as a float");
    }
    if (type == kFloat) column.merged = find_merged();
  }
  // Codes such as 536379 and C536379 are text as a matter of course.
  if (column.likely && !column.hint.empty() && words_ == 0) {
    field.text_note = "is read as text, because " + column.hint;
  } else if (padded_ && !field.padded) {
    field.text_note = "keeps the spaces around " + padded_->says(context, "(--trim drops them)");
  }
  if (!column.hint.empty()) {
    column.hint =
        fmt::format("column {} is read as text, because {}", in_quotes(column.name), column.hint);
  }
}

}  // namespace flowjit::io
