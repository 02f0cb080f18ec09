#include "io/formats/free_text.h"

#include <algorithm>
#include <vector>

#include "io/formats/record_ends.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kJudgedLines = 40;

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  while (!line.empty() && words.size() < 100) {
    if (const std::string_view word = take_until(line, ' '); !word.empty()) words.push_back(word);
  }
  return words;
}

bool has_clock_time(std::string_view word) {
  for (size_t at = word.find(':'); at != word.npos; at = word.find(':', at + 1)) {
    if (at > 0 && at + 4 < word.size() && is_digit(word[at - 1]) && is_digit(word[at + 1]) &&
        word[at + 3] == ':' && is_digit(word[at + 4])) {
      return true;
    }
  }
  return false;
}

bool is_pair(std::string_view word) {
  const size_t sign = word.find('=');
  return sign > 0 && sign < word.find_first_of(",;\t|\"");
}

bool has_pairs(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  return !words.empty() && is_pair(words[0]) && std::ranges::count_if(words, is_pair) >= 2;
}

// A time and a message, or pairs.
bool is_log_entry(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  return has_pairs(line) || (words.size() >= 3 && std::ranges::any_of(words, has_clock_time));
}

}  // namespace

FreeText judge_free_text(std::string_view text, const FoundHeader& header) {
  std::vector<std::string_view> lines;
  std::string_view header_line;
  for (int64_t number = 0; !text.empty() && lines.size() < kJudgedLines; ++number) {
    std::string_view line = text.substr(0, first_line_size(text));
    text.remove_prefix(line.size());
    while (!line.empty() && is_break(line.back())) line.remove_suffix(1);
    if (number == header.record.line) header_line = line;
    if (number > header.record.line && !trimmed(line).empty()) lines.push_back(line);
  }
  const bool is_log =
      is_log_entry(header_line) && (lines.empty() || std::ranges::any_of(lines, is_log_entry));
  if (is_log) return {FreeText::Odds::Surely, has_pairs(header_line) ? "logfmt" : "lines"};

  const std::vector<std::string>& names = header.record.fields;
  const auto has_words = [](size_t least) {
    return [least](std::string_view part) { return words_of(part).size() >= least; };
  };
  const RecordShape shape{header.delimiter, names.size(), names.size()};
  const auto misfits = std::ranges::count_if(lines, [&](auto line) { return !fits(line, shape); });
  const bool is_prose = names.size() == 1
                            ? has_words(2)(header_line) || std::ranges::any_of(lines, has_words(3))
                            : std::ranges::any_of(names, has_words(3)) &&
                                  (header.record.padded || 4 * misfits > std::ssize(lines));
  return {is_prose ? FreeText::Odds::Maybe : FreeText::Odds::None};
}

}  // namespace flowjit::io
