#include "compiler/syntax/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

namespace flowjit::syntax {
namespace {

// Counts insertions, deletions, changes and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::optional<int32_t> hex_escape(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint16_t code = 0;
  const char* end = text.data() + 6;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end) return std::nullopt;
  return code;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (Character c; !text.empty(); text.remove_prefix(c.size)) {
    c = first_character(text);
    bool control = c.code < 0 || utf8proc_category(c.code) == UTF8PROC_CATEGORY_CC;
    append_character(shown, c.code == '\t' || c.code == '\n' ? ' ' : control ? 0xFFFD : c.code);
  }
  return shown;
}

bool is_name_character(int32_t code) {
  if (code < 0) return false;
  utf8proc_category_t category = utf8proc_category(code);
  bool joiner = code == 0x200C || code == 0x200D;  // Part of words in Persian and Indic scripts.
  return code == '_' || joiner ||
         (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
}

Span word_around(std::string_view text, uint32_t offset) {
  Span word;
  for (uint32_t at = 0; at < text.size(); word.end = at) {
    const Character c = first_character(text.substr(at));
    const bool is_in_word = is_name_character(c.code);
    if (!is_in_word && at >= offset) break;
    at += static_cast<uint32_t>(c.size);
    if (!is_in_word) word.begin = at;
  }
  return word;
}

bool is_reserved(std::string_view word) {
  constexpr std::array<std::string_view, 10> kReserved{"and",  "or",   "not",   "in", "is",
                                                       "null", "true", "false", "if", "else"};
  return std::ranges::find(kReserved, word) != kReserved.end();
}

std::string spell_name(std::string_view name) {
  bool plain = !name.empty() && !is_reserved(name) && (name[0] < '0' || name[0] > '9');
  Character c;
  for (std::string_view rest = name; plain && !rest.empty(); rest.remove_prefix(c.size)) {
    c = first_character(rest);
    plain = c.code == '.' || is_name_character(c.code);
  }
  return plain ? std::string(name) : fmt::format("`{}`", name);
}

std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates) {
  constexpr size_t kLongest = 64;
  if (word.size() > kLongest) return std::nullopt;
  const std::string folded = fold_case(word);
  std::optional<std::string> best;
  size_t bound = (word.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= word.size() + bound || candidate == word) continue;
    size_t distance = edit_distance(folded, fold_case(candidate));
    if (distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string> candidates) {
  auto best = nearest(word, candidates);
  return best ? fmt::format("did you mean `{}`?", *best) : "";
}

std::optional<WrittenDuration> parse_duration(std::string_view text) {
  constexpr Int128 kSecond = 1'000'000'000;
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, WrittenDuration>>({
      {"ns", {1, 0, true}},
      {"us", {1000}},
      {"ms", {1'000'000}},
      {"s", {kSecond}},
      {"m", {60 * kSecond}},
      {"h", {3600 * kSecond}},
      {"d", {86'400 * kSecond}},
      {"w", {604'800 * kSecond}},
      {"mo", {0, 1}},
      {"y", {0, 12}},
  });
  int64_t count = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc()) return std::nullopt;
  for (auto [unit, duration] : kUnits) {
    if (unit != text.substr(end - text.data())) continue;
    duration.nanos *= count;
    const Int128 micros = duration.nanos / 1000;
    if (micros != static_cast<int64_t>(micros) ||
        __builtin_mul_overflow(duration.months, count, &duration.months)) {
      break;
    }
    return duration;
  }
  return std::nullopt;
}

size_t append_escape(std::string& out, std::string_view text) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  if (text.size() < 2) return 0;
  if (size_t index = kLetters.find(text[1]); index != std::string_view::npos) {
    out += kMeanings[index];
    return 2;
  }
  auto high = hex_escape(text);
  if (!high) return 0;
  if (*high < 0xD800 || *high > 0xDFFF) {
    append_character(out, *high);
    return 6;
  }
  auto low = hex_escape(text.substr(6));
  if (*high > 0xDBFF || !low || *low < 0xDC00 || *low > 0xDFFF) return 0;
  append_character(out, 0x10000 + ((*high - 0xD800) << 10) + (*low - 0xDC00));
  return 12;
}

}  // namespace flowjit::syntax
