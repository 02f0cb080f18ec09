#include "io/formats/csv_scanner.h"

#include "io/formats/byte_index.h"

namespace flowjit::io {

CsvScanner::CsvScanner(Chunk& chunk, Span span, RecordShape shape)
    : chunk_(chunk),
      text_(chunk.text.data()),
      at_(span.begin),
      end_(span.end),
      delimiter_(shape.delimiter),
      shape_(shape) {
  thread_local Buffer<uint32_t> marks;
  mark_ = marks.reserve(span.end - span.begin + kIndexSlack);
  index_csv(text_, span, delimiter_, marks.data());
}

bool CsvScanner::skip_blank_lines() {
  while (at_ < end_) {
    uint32_t at = at_;
    while (is_blank(text_[at]) || text_[at] == delimiter_) ++at;
    if (text_[at] != '\n' && text_[at] != '\r') return true;
    at_ = at + (text_[at] == '\r' && text_[at + 1] == '\n' ? 2 : 1);
    ++line_;
    while (*mark_ < offset()) ++mark_;
  }
  return false;
}

void CsvScanner::skip_quotes() {
  while (text_[*mark_] == '"') ++mark_;
}

// Of the record being taken, which has a line break within quotes.
bool CsvScanner::spans_lines() {
  if (at_ < judged_until_) return true;
  const RecordEnd end = *record_end({text_ + at_, end_ - at_}, shape_, /*complete=*/true);
  if (end.stray_quote) return false;
  judged_until_ = at_ + end.size;
  if (!chunk_.doubtful_row && looks_like_rows({text_ + at_, end.size}, shape_)) {
    chunk_.doubtful_row = chunk_.rows;
  }
  return true;
}

// `""` and then only delimiters is how a row of nulls differs from a blank one.
bool CsvScanner::is_null_row(uint32_t after_quotes) const {
  uint32_t at = after_quotes;
  while (text_[at] == delimiter_) ++at;
  return at > after_quotes && (text_[at] == '\n' || text_[at] == '\r');
}

Cell CsvScanner::take_quoted(uint32_t begin) {
  const auto is_padding = [&](uint32_t from, uint32_t to) {
    return from == to || trimmed({text_ + from, to - from}).empty();
  };
  const uint32_t opening = *mark_;
  if (!is_padding(begin, opening)) {
    skip_quotes();
    return {begin, *mark_ - begin, Cell::Bare};
  }
  bool escapes = false;
  for (++mark_;; ++mark_) {
    const uint32_t at = *mark_;
    const bool line_ends = text_[at] == '\n' || text_[at] == '\r';
    if (at == end_ || (line_ends && !spans_lines())) {
      fault_ = "a quote is opened and never closed";
      return {begin, at - begin, Cell::Bare};
    }
    if (text_[at] != '"') {
      line_ += text_[at] == '\n' || (text_[at] == '\r' && text_[at + 1] != '\n');
    } else if (text_[at + 1] == '"') {
      escapes = true;
      ++mark_;
    } else {
      break;
    }
  }
  const uint32_t closing = *mark_;
  skip_quotes();
  if (!is_padding(closing + 1, *mark_)) {
    fault_ = "text follows a closing quote; inside a quoted field, write a quote as \"\"";
  }
  if (closing == at_ + 1 && is_null_row(closing + 1)) return {closing, 0, Cell::Bare};
  const Cell cell(opening + 1, closing - opening - 1, Cell::Quoted);
  return escapes ? unescaped(cell.in(text_)) : cell;
}

Cell CsvScanner::unescaped(std::string_view text) {
  const size_t begin = chunk_.spare;
  for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) {
    chunk_.text[chunk_.spare++] = text[i];
  }
  return {begin, chunk_.spare - begin, Cell::Quoted};
}

}  // namespace flowjit::io
