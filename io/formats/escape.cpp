#include "io/formats/escape.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/text.h"

namespace flowjit::io {
namespace {

// Its bytes, and its code.
std::pair<std::string_view, int32_t> take_character(std::string_view& text) {
  const Character first = first_character(text);
  const std::string_view bytes = text.substr(0, first.size);
  text.remove_prefix(first.size);
  return {bytes, first.code};
}

char escape_letter(int32_t point) {
  switch (point) {
    case '\n':
      return 'n';
    case '\r':
      return 'r';
    case '\t':
      return 't';
    default:
      return 0;
  }
}

// Line separators and the marks that turn the direction of text disturb a terminal too.
bool is_control(int32_t point) {
  return point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

bool is_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const size_t first = text.find_first_not_of(" \n");
  return first != std::string_view::npos &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

template <typename Write>
void append_escaped(std::string& out, std::string_view text, Write write) {
  const size_t size = out.size();
  out.resize(size + escaped_size(text.size()));
  out.resize(write(out.data() + size) - out.data());
}

}  // namespace

char* write_csv_field(char* out, std::string_view text, char delimiter, bool escape_formulas) {
  const bool formula = escape_formulas && is_formula(text);
  bool quote = formula || text.empty() || is_blank(text.front()) || is_blank(text.back());
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = out[i] = text[i];
    quote |= (c == delimiter) | (c == '"') | (c == '\n') | (c == '\r');
  }
  // A spreadsheet may split at these instead, and so find a formula in the middle of the text.
  if (escape_formulas) quote |= text.find_first_of(",;\t") != std::string_view::npos;
  if (!quote) return out + text.size();
  *out++ = '"';
  if (formula) *out++ = '\'';
  for (const char c : text) {
    if (c == '"') *out++ = '"';
    *out++ = c;
  }
  *out++ = '"';
  return out;
}

void append_csv_field(std::string& out, std::string_view text, char delimiter,
                      bool escape_formulas) {
  append_escaped(out, text,
                 [&](char* at) { return write_csv_field(at, text, delimiter, escape_formulas); });
}

void append_json_string(std::string& out, std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto [bytes, point] = take_character(text);
    valid += point < 0 ? "\uFFFD" : bytes;
  }
  append_escaped(out, valid, [&](char* at) { return write_json_string(at, valid); });
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [bytes, point] = take_character(text);
    if (!is_control(point)) {
      out += bytes;
    } else if (const char letter = escape_letter(point)) {
      out += {'\\', letter};
    } else if (bytes.size() == 1) {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    } else {
      out += fmt::format("\\u{:04x}", point);
    }
  }
  return out;
}

std::string printable_lines(std::string_view text) {
  std::string result;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;) {
    result += printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return result + printable(text);
}

std::string in_quotes(std::string_view text) {
  constexpr int kShown = 60;
  std::string_view rest = text;
  for (int i = 0; i < kShown && !rest.empty(); ++i) take_character(rest);
  text.remove_suffix(rest.size());
  return fmt::format("\"{}{}\"", printable(text), rest.empty() ? "" : "...");
}

}  // namespace flowjit::io
