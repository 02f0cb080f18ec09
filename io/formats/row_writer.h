#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text_buffer.h"
#include "base/type.h"
#include "flowjit/arrow.h"
#include "io/sink.h"

namespace flowjit::io {

// Writes rows of struct arrays as CSV, TSV or JSON lines. Threads may share it.
class RowWriter {
 public:
  struct Column {
    std::string name;
    Type type;
    std::string prefix;  // What comes before its value.
  };

  RowWriter(const ArrowSchema& schema, Format format, const SinkSpec& spec);

  // As for a sink.
  std::string why_fixed(const ArrowSchema& schema) const;
  // No thread may be writing.
  void retype(const ArrowSchema& schema, const Zone& zone);

  const std::vector<Column>& columns() const { return columns_; }
  std::string header() const;
  void write(const ArrowArray& rows, int64_t begin, int64_t end, TextBuffer& out) const;
  // One value, without quotes or escapes. Nothing for a null.
  std::optional<std::string> text(const ArrowArray& rows, size_t column, int64_t row) const;
  // The value of a time column, in microseconds.
  std::optional<int64_t> time(const ArrowArray& rows, size_t column, int64_t row) const;

 private:
  std::vector<Column> columns_;
  Zone zone_;
  char delimiter_;  // None for JSON.
  bool escape_formulas_;
};

}  // namespace flowjit::io
