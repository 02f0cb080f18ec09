#pragma once

#include <string>

#include "io/formats/chunk.h"
#include "io/formats/csv_scanner.h"
#include "io/formats/json_scanner.h"
#include "io/formats/layout.h"

// Each of these walks a chunk's records and notes their spans, labels and faults. Every record asks
// `next_row` for the cells to fill, after which the chunk has one row more.
namespace flowjit::io {

std::string csv_fault(const CsvRecord& record, const Layout& layout);

inline void add_row(Chunk& chunk, Span span, int64_t label) {
  chunk.spans.reserve(chunk.rows + 1)[chunk.rows] = span;
  chunk.labels.reserve(chunk.rows + 1)[chunk.rows] = label;
  claim(&chunk.spans[chunk.rows], kClaimAhead);
  claim(&chunk.labels[chunk.rows], kClaimAhead);
  ++chunk.rows;
}

template <typename NextRow>
void scan_csv(Chunk& chunk, const Layout& layout, NextRow next_row) {
  const size_t width = layout.names.size();
  const auto take_row = [&](CsvScanner& scanner) __attribute__((always_inline)) {
    Cell* const cells = next_row();
    const CsvRecord record = scanner.take_record(cells, width);
    if (record.fields != width || record.fault != nullptr) [[unlikely]] {
      for (size_t i = record.fields; i < width; ++i) cells[i] = {};
      std::string reason = csv_fault(record, layout);
      if (!reason.empty()) chunk.faults.push_back({.row = chunk.rows, .reason = std::move(reason)});
    }
    return std::pair{record.span, record.line};
  };
  for (const Message& message : chunk.messages) {
    if (message.is_tombstone && layout.reads_tombstones) {
      std::fill_n(next_row(), width, Cell{});
      add_row(chunk, message.value, message.offset);
      continue;
    }
    CsvScanner scanner(chunk, message.value, shape_of(layout));
    while (scanner.find_record()) add_row(chunk, take_row(scanner).first, message.offset);
  }
  if (!chunk.messages.empty()) return;
  CsvScanner scanner(chunk, {0, static_cast<uint32_t>(chunk.size)}, shape_of(layout));
  while (scanner.find_record()) {
    const auto [span, line] = take_row(scanner);
    add_row(chunk, span, line);
  }
  chunk.lines = scanner.lines();
}

// `next_row` gives cells that are all missing.
template <typename NextRow>
void scan_json(Chunk& chunk, const Layout& layout, JsonScanner::FindCell find_cell,
               NextRow next_row) {
  JsonScanner scanner(chunk, std::move(find_cell));
  const char* const text = chunk.text.data();
  const auto take_row = [&](Span span, int64_t label) {
    if (text[span.begin] != '{' &&
        chunk.view(span).find_first_not_of(" \t\r\n") == std::string_view::npos) {
      return;
    }
    if (text[span.end - 1] == '\r') --span.end;
    if (const char* fault = scanner.scan(span, next_row())) {
      chunk.faults.push_back({.row = chunk.rows, .reason = fault});
      if (chunk.stray && chunk.stray->row == chunk.rows) chunk.stray.reset();
    }
    add_row(chunk, span, label);
  };
  for (const Message& message : chunk.messages) {
    if (message.is_tombstone && layout.reads_tombstones) {
      next_row();
      add_row(chunk, message.value, message.offset);
    } else {
      take_row(message.value, message.offset);
    }
  }
  if (!chunk.messages.empty()) return;
  for (uint32_t begin = 0; begin < chunk.size; ++chunk.lines) {
    const auto* end =
        static_cast<const char*>(std::memchr(text + begin, '\n', chunk.size + 1 - begin));
    take_row({begin, static_cast<uint32_t>(end - text)}, chunk.lines);
    begin = static_cast<uint32_t>(end - text) + 1;
  }
}

}  // namespace flowjit::io
