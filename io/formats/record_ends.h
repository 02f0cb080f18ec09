#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Where records end. A quote opens a field only at its start, spaces aside; elsewhere it is text.
// A quoted field may span lines, unless its quote is a stray one: then its record is a bad row of
// one line, and the next line starts another. In three columns, `1,"a,x` has a stray quote if:
//
//   no quote follows;
//   `2,"b",y` follows, since text comes after the quote that would close it;
//   `2,b,5"` follows, since that makes a record of two fields out of a line that has three.
//
// But with `2,b",y` it is one sound record. The answer depends on the text alone, not on its
// chunks.
namespace flowjit::io {

struct Layout;

// Saved as these numbers.
enum class Syntax : uint8_t {
  CsvOrJsonLines = 0,
  WithinArray = 1,   // The text goes on among the items of a JSON array,
  OutsideArray = 2,  // or before its opening bracket or after its closing one.
  Lines = 3,
  Logfmt = 4,
  Access = 5,
};

inline bool is_array(Syntax syntax) {
  return syntax == Syntax::WithinArray || syntax == Syntax::OutsideArray;
}

struct RecordShape {
  char delimiter = 0;  // As in Layout.
  size_t least_fields = 0;
  size_t most_fields = SIZE_MAX;  // Empty ones may follow.
  Syntax syntax = Syntax::CsvOrJsonLines;
};

RecordShape shape_of(const Layout& layout);

struct RecordEnd {
  size_t size = 0;  // With its line break.
  bool stray_quote = false;
};

// Of the record that `text`, which is whole lines, starts with. Nothing if a quote is still open at
// its end, unless it is `complete`.
std::optional<RecordEnd> record_end(std::string_view text, RecordShape shape, bool complete);

inline bool is_break(char c) { return c == '\n' || c == '\r'; }

// The size of the whole records that `text` starts with. An array's take an ArraySplitter.
size_t whole_records(std::string_view text, RecordShape shape);
// The size of its whole lines, and that of the first with its line break.
size_t whole_lines(std::string_view text);
size_t first_line_size(std::string_view text);

// Whether a line is a sound record by itself.
bool fits(std::string_view line, RecordShape shape);
// Whether most of the whole lines after the first are.
bool rows_follow(std::string_view text, RecordShape shape);
// Whether each line of a sound record has the fields of a row, as between two stray quotes.
bool looks_like_rows(std::string_view record, RecordShape shape);

}  // namespace flowjit::io
