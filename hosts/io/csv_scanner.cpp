#include "hosts/io/csv_scanner.h"

#include "hosts/io/byte_index.h"

namespace flowjit::io {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool opens_field(std::string_view text, size_t quote, char delimiter) {
  for (size_t at = quote; at-- > 0;) {
    if (text[at] == delimiter || text[at] == '\n' || text[at] == '\r') return true;
    if (!is_blank(text[at])) return false;
  }
  return true;
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != kNone && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

// A CR at the very end may yet be followed by an LF.
size_t after_last_break(std::string_view text, size_t begin, size_t end) {
  for (size_t at = end; at > begin; --at) {
    if (text[at - 1] == '\n' || (text[at - 1] == '\r' && at < text.size())) return at;
  }
  return 0;
}

}  // namespace

size_t whole_records(std::string_view text, char delimiter) {
  if (delimiter == 0) return text.rfind('\n') + 1;
  size_t size = 0;
  for (size_t at = 0;; ++at) {
    const size_t quote = text.find('"', at);
    size = std::max(size, after_last_break(text, at, std::min(quote, text.size())));
    if (quote == kNone) return size;
    at = opens_field(text, quote, delimiter) ? closing_quote(text, quote) : quote;
    if (at == kNone) return size;
  }
}

CsvScanner::CsvScanner(Chunk& chunk, Span span, char delimiter)
    : chunk_(chunk),
      text_(chunk.text.data()),
      at_(span.begin),
      end_(span.end),
      delimiter_(delimiter) {
  thread_local Buffer<uint32_t> marks;
  mark_ = marks.reserve(span.end - span.begin + kIndexSlack);
  index_csv(text_, span, delimiter, marks.data());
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
    if (at == end_) {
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
