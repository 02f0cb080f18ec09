#pragma once

#include <cstdint>
#include <string_view>

#include "io/formats/chunk.h"
#include "io/formats/record_ends.h"
#include "io/text.h"

namespace flowjit::io {

struct CsvRecord {
  Span span{};
  uint32_t line = 0;  // From the scanner's start.
  size_t fields = 0;
  bool surplus = false;  // A field for which there was no room is not empty.
  const char* fault = nullptr;
};

// Splits a span of a rewound chunk, which a line break must follow. A thread uses one at a time.
class CsvScanner {
 public:
  CsvScanner(Chunk& chunk, Span span, RecordShape shape);

  uint32_t offset() const { return std::min(at_, end_); }
  uint32_t lines() const { return line_; }

  // Moves to the next record that has more than spaces and delimiters, if there is one.
  bool find_record() {
    if (at_ >= end_) return false;
    const char first = text_[at_];
    return (static_cast<uint8_t>(first) > ' ' && first != delimiter_) || skip_blank_lines();
  }

  [[gnu::always_inline]] CsvRecord take_record(Cell* cells, size_t capacity) {
    CsvRecord record{.span = {at_, at_}, .line = line_++};
    const char* const text = text_;
    const char delimiter = delimiter_;
    const uint32_t* mark = mark_;
    uint32_t begin = at_;
    char stop = 0;
    do {
      Cell cell(begin, *mark - begin, Cell::Bare);
      stop = text[*mark];
      if (stop == '"') [[unlikely]] {
        mark_ = mark;
        cell = take_quoted(begin);
        mark = mark_;
        stop = text[*mark];
        record.fault = fault_;
      }
      if (record.fields < capacity) [[likely]] {
        cells[record.fields] = cell;
      } else {
        record.surplus |= !trimmed(cell.in(text)).empty();
      }
      ++record.fields;
      begin = *mark++ + 1;
    } while (stop == delimiter);
    record.span.end = begin - 1;
    const bool crlf = stop == '\r' && text[begin] == '\n';
    mark_ = mark + crlf;
    at_ = begin + crlf;
    fault_ = nullptr;
    return record;
  }

 private:
  bool skip_blank_lines();
  // Each starts with `mark_` at a quote, and leaves it at the field's end.
  Cell take_quoted(uint32_t begin);
  void skip_quotes();
  bool spans_lines();
  bool is_null_row(uint32_t after_quotes) const;
  Cell unescaped(std::string_view text);

  Chunk& chunk_;
  const char* text_;
  const uint32_t* mark_;
  uint32_t at_;
  uint32_t end_;
  uint32_t line_ = 0;
  char delimiter_;
  RecordShape shape_;
  uint32_t judged_until_ = 0;  // The end of the last record that was found to span lines.
  const char* fault_ = nullptr;
};

}  // namespace flowjit::io
