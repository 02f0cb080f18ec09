#include "io/files/replay.h"

#include <algorithm>

#include "io/files/mark.h"
#include "io/formats/access_scanner.h"
#include "io/formats/chunk.h"

namespace flowjit::io {
namespace {

// A shorter row may well come twice.
constexpr size_t kTellingRow = 20;

std::string_view first_line(std::string_view text) { return text.substr(0, first_line_size(text)); }

bool is_one_row_repeated(std::string_view opening) {
  const std::string_view lines = opening.substr(0, whole_lines(opening));
  const size_t size = first_line_size(lines);
  return lines.size() > size && lines.starts_with(lines.substr(size));
}

// Of an opening, what a replay must start with. Empty if new rows might start so.
std::string_view sign_of_replay(std::string_view opening, bool is_first) {
  const std::string_view lines = telling_lines(opening);
  const bool says_little = lines.size() < kTellingRow || is_break(lines.front());
  return is_first || !says_little ? lines : "";
}

// As `tail -f` starts with the last rows that it gave before: those rows, if there are several.
std::string_view repeated_rows(std::string_view row, std::string_view recent) {
  if (row.size() < kTellingRow) return {};
  const std::string line = '\n' + std::string(row);
  const size_t at = recent.find(line);
  if (at == std::string_view::npos || at != recent.rfind(line)) return {};
  const std::string_view rows = recent.substr(at + 1);
  return whole_lines(rows) > row.size() ? rows : "";
}

bool is_row(std::string_view line, RecordShape shape) {
  if (shape.syntax == Syntax::Access) return is_access_line(line);
  if (shape.syntax == Syntax::Lines) return true;
  if (shape.syntax == Syntax::Logfmt) return line.find('=') < line.find(' ');
  if (shape.delimiter != 0) return !line.empty() && !is_break(line.front()) && fits(line, shape);
  return line.starts_with('{') && std::ranges::count(line, '{') == std::ranges::count(line, '}');
}

// After `12,ab`, the line `c` is its rest and `3,c` a new row. After `1`, `2,c` may be either.
bool finishes_row(std::string_view line, const PipeHistory& history) {
  if (history.shape && is_array(history.shape->syntax)) return !line.starts_with('[');
  if (history.unfinished.empty() || line.empty()) return false;
  if (!history.shape) return history.same_pipe;
  const bool joined = is_row(std::string(history.unfinished).append(line), *history.shape);
  if (is_break(line.front())) return joined && history.same_pipe;
  return !is_row(line, *history.shape) || (joined && history.same_pipe);
}

}  // namespace

std::optional<Sequel> judge_sequel(std::string_view text, bool complete,
                                   const PipeHistory& history) {
  using enum Sequel::Kind;
  const std::string_view line = first_line(text);
  bool has_header = false;
  for (size_t i = 0; i < history.openings.size(); ++i) {
    const std::string& opening = history.openings[i];
    const std::string_view sign = sign_of_replay(opening, i == 0 && history.from_first_stream);
    has_header |= line == first_line(opening);
    if (sign.empty()) continue;
    if (text.starts_with(sign)) return Sequel{is_one_row_repeated(opening) ? Unclear : Replay, i};
    if (!sign.starts_with(text)) continue;
    if (!complete) return std::nullopt;
    if (whole_lines(text) > line.size()) return Sequel{Unclear};
  }
  const size_t header = has_header ? line.size() : 0;
  const std::string_view rows = text.substr(header);
  complete |= text.size() >= kMaxRecordBytes;
  if (!complete && whole_lines(rows) == 0) return std::nullopt;
  const std::string_view sign = sign_of_replay(
      history.uncounted.substr(0, whole_lines(history.uncounted)), /*is_first=*/false);
  if (!sign.empty() && !is_one_row_repeated(history.uncounted)) {
    if (rows.starts_with(sign)) return Sequel{Uncounted, 0, header};
    if (!complete && sign.starts_with(rows)) return std::nullopt;
  }
  if (const auto again = repeated_rows(first_line(rows), history.recent); !again.empty()) {
    if (rows.starts_with(again)) return Sequel{Rest, 0, header + again.size()};
    if (!complete && again.starts_with(rows)) return std::nullopt;
  }
  return Sequel{!has_header && finishes_row(line, history) ? Rest : NewStream};
}

}  // namespace flowjit::io
