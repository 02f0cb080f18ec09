#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/formats/record_ends.h"
#include "io/position.h"
#include "io/source.h"

namespace flowjit::io {

// How one file, or a topic's values, are written.
struct Layout {
  char delimiter = 0;  // Between CSV's fields, or a log's lines. None for JSON.
  Syntax syntax = Syntax::CsvOrJsonLines;
  bool padded = false;
  std::vector<std::string> names;
  size_t required = 0;  // Rows may leave out the nameless columns that follow these.
  // And the last of these too. Only the sample tells, so it has no say in where records end.
  bool last_omissible = false;
  bool reads_tombstones = false;  // Each is then a row without values.
  bool keeps_times = false;       // An access log's are for --time-format to read.

  bool operator==(const Layout&) const = default;
  bool is_json() const { return delimiter == 0; }
  bool is_csv() const { return !is_json() && syntax == Syntax::CsvOrJsonLines; }
  bool is_array() const { return io::is_array(syntax); }
  // Each record names its own fields.
  bool is_keyed() const { return is_json() || syntax == Syntax::Logfmt; }
  // As a place saves it.
  Layout at(bool is_within_array) const;
  // Its columns, if the format itself sets their names and types.
  std::vector<Column> fixed_columns() const;
  void save(PositionWriter& out) const;
  static Layout load(PositionReader& in);
};

// Nothing unless it is one of the formats of logs.
std::optional<Layout> log_layout(std::optional<Format> format);

// Of a topic's values, which have no header. CSV has the `listed` columns, or else the declared
// ones.
Layout topic_layout(Format format, std::vector<std::string> listed, const SourceSpec& spec);

struct Head {
  Layout layout;
  size_t size = 0;  // Of all that comes before the first row.
  int64_t lines = 0;
  std::vector<std::string> notes;
};

struct HeadRequest {
  std::string_view text;  // The start of the file.
  bool complete = false;  // Nothing follows it.
  std::string path;
  // Of the file before. With `continues`, this file may do without a header of its own.
  const Layout* previous = nullptr;
  bool continues = false;
};

// Finds the format, the delimiter and the header. Nothing if that takes more text, or if the file
// is empty.
std::optional<Head> read_head(const HeadRequest& request, const SourceSpec& spec);

}  // namespace flowjit::io
