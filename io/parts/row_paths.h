#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/columnar/pending_rows.h"
#include "io/parts/path_template.h"

namespace flowjit::io {

// Finds the path of each row of an output.
class RowPaths {
 public:
  // Throws a usage error unless `shape` has the columns that the fields need.
  RowPaths(const PathTemplate& paths, const columnar::Shape& shape);

  // The columns that a file holds, since Hive's folders hold the others.
  const std::vector<size_t>& kept() const { return kept_; }
  // Rows with equal keys have one path. It is quicker to get.
  void key_of(std::span<const ColumnView> columns, size_t row, std::string& key) const;
  PathTemplate::Path path_of(std::span<const ColumnView> columns, size_t row) const;

 private:
  std::string text_of(size_t field, const Datum& value) const;

  const PathTemplate* paths_;
  Zone zone_;
  std::vector<size_t> columns_;  // By field, as are the types.
  std::vector<Type> types_;
  std::vector<size_t> kept_;
};

}  // namespace flowjit::io
