#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/arrow/library.h"
#include "runtime/columns/column_buffer.h"

// A file's columns as the engine would import them. Rows go to the engine as they are; these are
// for what is rare, such as the text of a bad row.
namespace flowjit::io::columnar {

struct FileColumn {
  std::string name;  // A second `a` is `a_2`.
  Type type;
  std::string unusable;  // Why, if it is.
};

std::vector<FileColumn> columns_of(const ArrowSchema& schema);

// All null without `values`, and where one does not convert.
ColumnBuffer converted(const Slice::Column* values, int64_t rows, Type type, const Zone& zone);

// Each of the rows [begin, end) of a struct array, as a JSON object.
std::vector<std::string> rows_as_json(const ArrowSchema& schema, const ArrowArray& rows,
                                      int64_t begin, int64_t end, const Zone& zone);

// Of rows [begin, end), the first with a time or a duration finer than a microsecond, or else
// `end`. In a nested column it is `begin` if any row has one.
int64_t first_finer(const ArrowSchema& field, const ArrowArray& values, int64_t begin, int64_t end);
// The same for an unsigned value that is too large for an int.
int64_t first_vast(const ArrowSchema& field, const ArrowArray& values, int64_t begin, int64_t end);

}  // namespace flowjit::io::columnar
