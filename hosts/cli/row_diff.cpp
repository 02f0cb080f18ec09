#include "hosts/cli/row_diff.h"

#include <unistd.h>

#include <algorithm>

#include "base/unicode.h"
#include "hosts/cli/console.h"
#include "io/formats/escape.h"
#include "io/job/quantities.h"

namespace flowjit::cli {
namespace {

constexpr size_t kLookAhead = 200;
constexpr size_t kContext = 3;
constexpr size_t kMostLines = 40;

struct DiffLine {
  char mark;  // ' ', '-' or '+'
  const TextRow* row;
};

// After a mismatch, skips the fewest rows on either side that lead to a match.
std::pair<size_t, size_t> next_match(const RowComparison& rows, size_t expected, size_t actual) {
  for (size_t distance = 0; distance < kLookAhead; ++distance) {
    for (size_t missing = 0; missing <= distance; ++missing) {
      const size_t left = expected + missing;
      const size_t right = actual + distance - missing;
      if (left < rows.expected.size() && right < rows.actual.size() && rows.matches(left, right)) {
        return {left, right};
      }
    }
  }
  return {rows.expected.size(), rows.actual.size()};
}

std::vector<DiffLine> in_order(const RowComparison& rows) {
  std::vector<DiffLine> lines;
  for (size_t expected = 0, actual = 0;; ++expected, ++actual) {
    const auto [left, right] = next_match(rows, expected, actual);
    for (; expected < left; ++expected) lines.push_back({'-', &rows.expected[expected]});
    for (; actual < right; ++actual) lines.push_back({'+', &rows.actual[actual]});
    if (expected == rows.expected.size()) return lines;
    lines.push_back({' ', &rows.expected[expected]});
  }
}

std::vector<DiffLine> in_any_order(const RowComparison& rows) {
  std::vector<DiffLine> lines;
  std::vector<bool> taken(rows.actual.size());
  for (size_t expected = 0; expected < rows.expected.size(); ++expected) {
    size_t actual = 0;
    while (actual < taken.size() && (taken[actual] || !rows.matches(expected, actual))) ++actual;
    if (actual < taken.size()) taken[actual] = true;
    lines.push_back({actual < taken.size() ? ' ' : '-', &rows.expected[expected]});
  }
  for (size_t actual = 0; actual < taken.size(); ++actual) {
    if (!taken[actual]) lines.push_back({'+', &rows.actual[actual]});
  }
  return lines;
}

std::string render(const std::vector<DiffLine>& lines) {
  std::vector<size_t> widths(lines.front().row->size());
  for (const DiffLine& line : lines) {
    for (size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(io::printable((*line.row)[column])));
    }
  }
  std::string table;
  for (const DiffLine& line : lines) {
    std::string text{' ', ' ', line.mark, ' '};
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string cell = io::printable((*line.row)[column]);
      text += cell + std::string(widths[column] - display_width(cell) + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    const Colour colour = line.mark == '-' ? Colour::Red : Colour::Green;
    table += (line.mark == ' ' ? text : paint(STDOUT_FILENO, colour, text)) + '\n';
  }
  return table;
}

}  // namespace

std::string diff_rows(const RowComparison& rows) {
  const std::vector<DiffLine> lines = rows.any_order ? in_any_order(rows) : in_order(rows);
  const auto first = std::ranges::find_if(lines, [](DiffLine line) { return line.mark != ' '; });
  if (first == lines.end()) return "";

  const auto begin = first - std::min<ptrdiff_t>(first - lines.begin(), kContext);
  const auto end = begin + std::min<ptrdiff_t>(lines.end() - begin, kMostLines);
  std::vector<DiffLine> shown{{' ', &rows.header}};
  shown.insert(shown.end(), begin, end);
  const auto left_out = [](ptrdiff_t count, std::string_view noun) {
    return count == 0 ? "" : "    (" + job::count_text(count, noun) + ")\n";
  };
  return left_out(begin - lines.begin(), "matching row") + render(shown) +
         left_out(lines.end() - end, "more row");
}

}  // namespace flowjit::cli
