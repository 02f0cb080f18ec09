#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hosts/flink/native/columns.h"
#include "io/formats/row_writer.h"

namespace flowjit::flink {

// The job jar's results, written as the command writes them. Flink stores the bytes.
class TextOutput {
 public:
  // `request` is what TextOutput.java writes.
  explicit TextOutput(std::string_view request);

  std::string header() const { return writer_->header(); }
  // To be filled before `lines`.
  Columns& arrivals() { return rows_; }
  std::string_view lines();
  // A value of the first row that `lines` wrote. Nothing for a null.
  std::optional<std::string> text(size_t column) const;

 private:
  Zone zone_;
  std::optional<io::RowWriter> writer_;
  std::vector<Type> types_;
  Columns rows_{{}};
  Gatherer gatherer_;
  std::vector<int64_t> order_;
  TextBuffer text_;
};

}  // namespace flowjit::flink
