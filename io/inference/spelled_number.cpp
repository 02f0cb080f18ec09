#include <strings.h>
#include <algorithm>
#include <cmath>

#include "io/inference/spelling.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

// Removes a sign in any of its spellings, and tells whether it was a minus.
bool take_minus(std::string_view& text) {
  if (take(text, "-") || take(text, "\u2212")) return true;
  if (take(text, "+")) return false;
  if (!text.ends_with('-') && !(text.ends_with(')') && take(text, "("))) return false;
  text.remove_suffix(1);
  return true;
}

// Thousands come in threes; in India all but the last group are twos.
bool take_groups(std::string_view& text, char mark, std::string& out) {
  const std::string_view first = take_digits(text);
  out += first;
  if (text.empty() || text[0] == mark) return true;
  for (const std::string_view gap : {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"}) {
    if (!text.starts_with(gap)) continue;
    if (first.empty() || first.size() > 3 || first[0] == '0') return false;
    std::string_view group;
    while (take(text, gap)) {
      group = take_digits(text);
      if (group.size() != 3 && (group.size() != 2 || gap != ",")) return false;
      out += group;
    }
    return group.size() == 3;
  }
  return true;
}

}  // namespace

bool is_null_marker(std::string_view text, const ReadOptions& options) {
  return is_null_word(text) || std::ranges::count(options.nulls, text) > 0;
}

std::string_view unit_sign(std::string_view text) {
  take(text, "-");
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%"}) {
    if (!text.starts_with(sign) && !text.ends_with(sign)) continue;
    const std::string_view number =
        trimmed(text.substr(text.starts_with(sign) ? sign.size() : 0, text.size() - sign.size()));
    if (plain_number(number, '.') || plain_number(number, ',')) return sign;
  }
  return {};
}

bool float_alters(std::string_view plain, double value) {
  constexpr Int128 kExact = Int128{1} << 53;
  const size_t exponent = plain.find_first_of("eE");
  if (value == 0 || !std::isfinite(value)) {
    return plain.substr(0, exponent).find_first_of("123456789") != std::string_view::npos;
  }
  if (std::abs(value) < static_cast<double>(kExact) || exponent != std::string_view::npos)
    return false;
  const std::optional<Int128> whole = parse_decimal(plain.substr(0, plain.find('.')), 0);
  return !whole || *whole > kExact || *whole < -kExact;
}

std::optional<bool> parse_bool(std::string_view text) {
  if (text.size() == 4 && strncasecmp(&text.front(), "true", 4) == 0) return true;
  if (text.size() == 5 && strncasecmp(&text.front(), "false", 5) == 0) return false;
  return std::nullopt;
}

bool has_leading_zero(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
}

std::optional<std::string> plain_number(std::string_view text, char mark) {
  std::string out = take_minus(text) ? "-" : "";
  const size_t sign = out.size();
  if (!take_groups(text, mark, out)) return std::nullopt;
  bool has_digits = out.size() > sign;
  if (take(text, {&mark, 1})) {
    const std::string_view fraction = take_digits(text);
    has_digits |= !fraction.empty();
    out.append(1, '.').append(fraction);
  }
  if (take(text, "e") || take(text, "E")) {
    out += take(text, "-") ? "e-" : (take(text, "+"), "e");
    const std::string_view exponent = take_digits(text);
    has_digits &= !exponent.empty();
    out += exponent;
  }
  if (!has_digits || !text.empty()) return std::nullopt;
  return out;
}

std::optional<std::string> NumberStyle::read(std::string_view text) const {
  auto by_point = plain_number(text, '.');
  auto by_comma = plain_number(text, ',');
  if (by_point && by_comma && *by_point != *by_comma) {
    const char mark = text.find(',') != std::string_view::npos ? lone_comma : lone_point;
    if (mark == 0) return std::nullopt;
    return mark == '.' ? by_point : by_comma;
  }
  if (by_point && point) return by_point;
  return comma ? by_comma : std::nullopt;
}

}  // namespace flowjit::io
