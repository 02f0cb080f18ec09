#pragma once

#include <string>
#include <vector>

#include "io/formats/row_writer.h"

namespace flowjit::io {

// Aligns rows for a terminal, a page at a time. Columns only widen, and when one does, the header
// is shown again.
class Table {
 public:
  explicit Table(const RowWriter& writer);

  void add(const ArrowArray& rows, int64_t row);
  size_t waiting_rows() const { return page_.size(); }
  // The rows added since the last page. With `last`, an empty table gives its header.
  std::string take_page(bool last);

 private:
  using Row = std::vector<std::string>;

  bool widen(const Row& row, size_t slack);
  void append(const Row& row, std::string& out) const;

  const RowWriter& writer_;
  Row names_;
  std::vector<size_t> widths_;
  std::vector<Row> page_;
  bool started_ = false;
};

}  // namespace flowjit::io
