#pragma once

#include <string>

#include "io/formats/access_scanner.h"
#include "io/formats/chunk.h"
#include "io/formats/csv_scanner.h"
#include "io/formats/json_scanner.h"
#include "io/formats/layout.h"
#include "io/formats/logfmt_scanner.h"

// Each of these walks a chunk's records and notes their spans, labels and faults. Every record asks
// `next_row` for the cells to fill, after which the chunk has one row more.
namespace flowjit::io {

std::string csv_fault(const CsvRecord& record, const Layout& layout);
// What a fault of a JSON line is for an item of an array.
std::string_view item_fault(std::string_view item, std::string_view fault);
// Of the row that is about to be added.
void add_fault(Chunk& chunk, std::string_view reason);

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
      add_fault(chunk, layout.is_array() ? item_fault(chunk.view(span), fault) : fault);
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
  for (const Item& item : chunk.items) take_row(item.span, item.place);
  if (!chunk.messages.empty() || layout.is_array()) return;
  for (uint32_t begin = 0; begin < chunk.size; ++chunk.lines) {
    const auto* end =
        static_cast<const char*>(std::memchr(text + begin, '\n', chunk.size + 1 - begin));
    take_row({begin, static_cast<uint32_t>(end - text)}, chunk.lines);
    begin = static_cast<uint32_t>(end - text) + 1;
  }
}

// `scan` fills a line's cells, and returns what is wrong with it.
template <typename NextRow, typename Scan>
void scan_log(Chunk& chunk, const Layout& layout, NextRow next_row, Scan scan) {
  const char* const text = chunk.text.data();
  const size_t width = layout.names.size();
  const bool keeps_blank_lines = layout.syntax == Syntax::Lines;
  const auto take_line = [&](uint32_t begin, uint32_t limit, int64_t label) {
    const void* const found = std::memchr(text + begin, layout.delimiter, limit - begin);
    Span span{begin, found != nullptr
                         ? static_cast<uint32_t>(static_cast<const char*>(found) - text)
                         : limit};
    const uint32_t next = span.end + 1;
    if (span.end > begin && text[span.end - 1] == '\r') --span.end;
    if (!keeps_blank_lines && trimmed(chunk.view(span)).empty()) return next;
    Cell* const cells = next_row();
    if (const char* fault = scan(span, cells)) [[unlikely]] {
      std::fill_n(cells, width, Cell{});
      add_fault(chunk, fault);
    }
    add_row(chunk, span, label);
    return next;
  };
  for (const Message& message : chunk.messages) {
    if (!message.is_tombstone) {
      uint32_t begin = message.value.begin;
      do {
        begin = take_line(begin, message.value.end, message.offset);
      } while (begin < message.value.end);
    } else if (layout.reads_tombstones) {
      std::fill_n(next_row(), width, Cell{});
      add_row(chunk, message.value, message.offset);
    }
  }
  if (!chunk.messages.empty()) return;
  const auto size = static_cast<uint32_t>(chunk.size);
  for (uint32_t begin = 0; begin < size; ++chunk.lines) begin = take_line(begin, size, chunk.lines);
}

// For a layout whose `names` are its columns.
template <typename NextRow>
void scan_by_position(Chunk& chunk, const Layout& layout, NextRow next_row) {
  if (layout.syntax == Syntax::Lines) {
    scan_log(chunk, layout, next_row, [](Span span, Cell* cells) -> const char* {
      cells[0] = {span.begin, span.end - span.begin, Cell::Quoted};
      return nullptr;
    });
  } else if (layout.syntax == Syntax::Access) {
    AccessScanner scanner(chunk, layout.keeps_times);
    scan_log(chunk, layout, next_row,
             [&](Span span, Cell* cells) { return scanner.scan(span, cells); });
  } else {
    scan_csv(chunk, layout, next_row);
  }
}

// For one that is keyed. `next_row` gives cells that are all missing.
template <typename NextRow>
void scan_by_key(Chunk& chunk, const Layout& layout, JsonScanner::FindCell find_cell,
                 NextRow next_row) {
  if (layout.is_json()) return scan_json(chunk, layout, std::move(find_cell), next_row);
  LogfmtScanner scanner(
      chunk, [&](const std::string& key) { return find_cell(key, JsonScanner::Want::Value); });
  scan_log(chunk, layout, next_row,
           [&](Span span, Cell* cells) { return scanner.scan(span, cells); });
}

}  // namespace flowjit::io
