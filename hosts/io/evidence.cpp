#include "hosts/io/evidence.h"

#include <fmt/core.h>

#include "base/value_text.h"
#include "hosts/io/escape.h"
#include "hosts/io/text.h"

namespace flowjit::io {
namespace {

// After this many words a column is text, and its other values need no look.
constexpr size_t kEnoughWords = 50;

bool has(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

bool is_whole(std::string_view plain) {
  if (!take(plain, "-")) take(plain, "+");
  return !take_digits(plain).empty() && plain.empty();
}

}  // namespace

std::string Evidence::Example::says(const Context& context, std::string_view claim) const {
  return fmt::format("{} at {} {}", in_quotes(text), context.describe(label), claim);
}

void Evidence::Seen::keep_first(std::optional<Example>& example) const {
  constexpr size_t kKept = 256;
  if (!example) example = {std::string(text.substr(0, kKept)), label};
}

void Evidence::observe(std::string_view text, Cell::Kind kind, int64_t label,
                       const SourceSpec& spec) {
  const Seen seen{trimmed(text), label};
  if (kind == Cell::Bare && !seen.text.empty()) {
    ++texts_;
    indented_ += is_blank(text.front());
    if (seen.text.size() < text.size()) Seen{text, label}.keep_first(padded_);
  }
  if (words_ >= kEnoughWords || is_null_word(seen.text)) return;
  ++values_;
  const bool is_bool = kind != Cell::JsonString && parse_bool(seen.text);
  const bool is_number = observe_number(seen, kind, spec.options.decimal_mark);
  const bool is_time = observe_time(seen, spec, is_number);
  bools_ += is_bool;
  numbers_.count += is_number;
  times_.count += is_time;
  words_ += !is_bool && !is_number && !is_time;
  if (!is_number) seen.keep_first(numbers_.other);
  if (!is_time) seen.keep_first(times_.other);
}

bool Evidence::observe_number(Seen seen, Cell::Kind kind, char mark) {
  constexpr size_t kShortestPhoneNumber = 9;
  const std::string_view text = seen.text;
  const bool whole = is_whole(text);
  if (whole || parse_float(text)) {
    if (has_leading_zero(text) || (whole && !parse_int(text))) seen.keep_first(numbers_.code);
    if (whole && text[0] == '+' && text.size() >= kShortestPhoneNumber) {
      seen.keep_first(numbers_.unusual);
    }
    const bool has_digits = is_digit(text.back()) || text.back() == '.';
    numbers_.in_strings |= kind == Cell::JsonString && has_digits;
    const bool might_be_grouped = text.size() > 4 && text[text.size() - 4] == '.';
    if (whole || kind == Cell::JsonToken || (mark != ',' && !might_be_grouped) || !has_digits) {
      numbers_.fractions |= !whole;
      numbers_.by_comma &= whole || !has(text, ".");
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
  if (has_leading_zero(plain) || (is_whole(plain) && !parse_int(plain))) {
    seen.keep_first(numbers_.code);
  }
  if (by_point && by_comma && *by_point != *by_comma) {
    seen.keep_first(has(text, ",") ? numbers_.lone_comma : numbers_.lone_point);
    return true;
  }
  numbers_.fractions |= !is_whole(plain);
  numbers_.grouped_by_point |= by_point && has(text, ",");
  numbers_.grouped_by_comma |= by_comma && has(text, ".");
  // 192.168.100.200 and 555 123 456 are more often addresses and phone numbers.
  const bool odd_groups = is_whole(plain) && has(text, ". ") && mark == 0;
  if (odd_groups || text.ends_with(')') || text.ends_with('-')) seen.keep_first(numbers_.unusual);
  return true;
}

bool Evidence::observe_time(Seen seen, const SourceSpec& spec, bool is_number) {
  const std::string& format = spec.options.time_format;
  if (!format.empty() && format != "%s" && parse_time(seen.text, format, spec.zone)) return true;
  if (is_number) return false;
  if (parse_iso_time(seen.text, spec.zone)) return true;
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
  if (first == nullptr) return false;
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
  return !numbers_.other && !numbers_.code && !numbers_.unusual && numbers_.fractions &&
         numbers_.by_point == (mark == '.') && numbers_.by_comma == (mark == ',');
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

void Evidence::conclude_number(const Context& context, Field& field) const {
  Column& column = field.column;
  const NumberStyle& style = field.numbers;
  const bool fractions = numbers_.fractions || (numbers_.lone_point && style.lone_point != ',') ||
                         (numbers_.lone_comma && style.lone_comma != '.');
  const Type type = fractions ? kFloat : kInt;
  if (numbers_.code) {
    column.hint = numbers_.code->says(
        context,
        fmt::format("has a leading zero or too many digits; to read numbers, declare {}",
                    declaration(context.spec, column.name, fractions ? kFloat : decimal_type(0))));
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
  if (numbers_.count + times_.count == 0) {
    column.hint = numbers_.other->says(context, "is neither a number nor a time");
    const std::string& text = numbers_.other->text;
    if (has(text, "0123456789") && has(text, "/:-"))
      column.hint += "; for a time, give --time-format";
    return;
  }
  const Type type = times ? kTime : numbers_.fractions ? kFloat : kInt;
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
  if (column.likely && !column.hint.empty()) {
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
