#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/local_times.h"
#include "runtime/columns/column_buffer.h"
#include "runtime/nested/json_cursor.h"

namespace flowjit::io {

inline constexpr size_t kMaxRecordBytes = size_t{32} << 20;
inline constexpr size_t kMaxColumns = 10'000;

// Where a value's text lies in its chunk.
class Cell {
 public:
  enum Kind : uint32_t { Missing, Bare, Quoted, JsonString, JsonToken };

  Cell() = default;
  Cell(size_t begin, size_t size, Kind kind)
      : begin_(static_cast<uint32_t>(begin)), rest_(static_cast<uint32_t>(size << 3) | kind) {}

  uint32_t begin() const { return begin_; }
  uint32_t size() const { return rest_ >> 3; }
  Kind kind() const { return static_cast<Kind>(rest_ & 7); }
  std::string_view in(const char* text) const { return {text + begin_, size()}; }

 private:
  uint32_t begin_;
  uint32_t rest_;
};

struct Span {
  uint32_t begin;
  uint32_t end;
};

// Of a JSON array.
struct Item {
  Span span;
  int64_t place;  // A packed TextPlace.
};

// A record that came on its own, with some values beside it.
inline constexpr std::string_view kDeletedColumn = "kafka_deleted";
inline constexpr std::string_view kHeadersColumn = "kafka_headers";
inline constexpr std::array<std::string_view, 6> kMessageColumns = {
    "kafka_key", "kafka_time", "kafka_partition", "kafka_offset", kDeletedColumn, kHeadersColumn};
struct Message {
  Span value;
  int64_t offset;
  bool is_tombstone;
  std::array<Cell, kMessageColumns.size()> extras;
  Cell key;             // As it came. The extras have it as its column's type is spelled.
  std::string headers;  // Packed.
  std::string fault;    // Why it is a bad row, whatever its value has.
};

struct DoubtfulTime {
  size_t row;
  ClockChange change;
};

struct ColumnData {
  ColumnBuffer values;

  // For ColumnWatch and for notes.
  std::vector<DoubtfulTime> doubts;
  std::vector<std::pair<size_t, uint32_t>> spellings;  // Rows, with a hash of their text.
  std::optional<size_t> first_nan;
  // For widening, among the rows that were still to be handed out.
  std::optional<size_t> first_respelled;  // That does not print as it was written.
  std::optional<size_t> first_vast;       // An int past 2^53.
};

struct Fault {
  size_t row = 0;
  std::string column;
  std::string value;
  std::string reason;           // Empty if the value only stops the row to give its column a type.
  std::optional<size_t> field;  // If another type might hold the value.
  Cell::Kind kind = Cell::Missing;  // Of its cell, unless it is a key that a float would merge.
};

// A JSON field that is no column.
struct StrayField {
  std::string name;
  size_t row = 0;
};

// Whole records as text, and then their rows. Chunks are decoded independently, on any thread.
struct Chunk {
  // Scanners may read this far beyond the text.
  static constexpr size_t kPadding = 128;

  Buffer<char> text;
  size_t size = 0;
  std::vector<Message> messages;  // If there are none, records end at line breaks,
  std::vector<Item> items;        // or are these.

  size_t rows = 0;       // Bad ones too.
  size_t first_row = 0;  // Until it is opened: the rows before this have been handed out.
  Buffer<Span> spans;
  Buffer<int64_t> labels;  // Lines from the chunk's start, until the source adds its own place.
  int64_t lines = 0;
  std::vector<ColumnData> columns;
  std::vector<Fault> faults;
  bool valid_utf8 = true;
  size_t spare = 0;  // Unescaped values and merged objects go here, after the padding.
  // The first of each: `a` is a parent if `a.b` is a column.
  std::optional<StrayField> stray;
  std::optional<StrayField> stray_parent;
  std::optional<size_t> doubtful_row;  // The first whose quotes may have taken in other rows.

  std::string_view view() const { return {text.data(), size}; }
  std::string_view view(Span span) const {
    return view().substr(span.begin, span.end - span.begin);
  }

  Span append(std::string_view bytes) {
    const size_t begin = size;
    size += bytes.size();
    bytes.copy(text.reserve(size + 1) + begin, bytes.size());
    return {static_cast<uint32_t>(begin), static_cast<uint32_t>(size)};
  }

  // The room for it must be there.
  Cell add_spare(std::string_view value) {
    spare += value.copy(&text[spare], value.size());
    return {spare - value.size(), value.size(), Cell::Quoted};
  }

  void sort_faults() { std::ranges::stable_sort(faults, {}, &Fault::row); }

  // Readies the text for scanning, from the start.
  void rewind() {
    std::memset(text.reserve(3 * (size + kPadding)) + size, '\n', kPadding);
    spare = size + kPadding;
    rows = 0;
    lines = 0;
    faults.clear();
    stray = stray_parent = std::nullopt;
    doubtful_row.reset();
  }
};

}  // namespace flowjit::io
