#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/arrow/library.h"
#include "io/inference/field.h"

namespace flowjit::io::columnar {

// A column with one value throughout: that of a folder `name=value`, or null. A text that is no
// `type` stays text, so that the engine finds its rows bad.
Slice::Column constant_column(const std::optional<std::string>& text, const Field& field,
                              int64_t rows, const SourceSpec& spec);

// Some rows of a slice as a struct array, under the input's names. It copies no values.
class TablePiece {
 public:
  TablePiece(int64_t first_label, int64_t rows);
  TablePiece(const TablePiece&) = delete;
  TablePiece& operator=(const TablePiece&) = delete;

  // Its rows from `begin` on. After the last, call piece().
  void add(std::string name, std::shared_ptr<const Slice::Column> column, int64_t begin);
  Piece piece();

  int64_t first_label() const { return first_label_; }
  int64_t end_label() const { return first_label_ + rows_.length; }
  std::vector<std::string> texts(int64_t first_label, int64_t end_label, const Zone& zone) const;

 private:
  struct Child {
    std::string name;
    std::shared_ptr<const Slice::Column> owner;
    ArrowSchema field;
    ArrowArray values;
  };

  int64_t first_label_;
  std::vector<Child> children_;
  std::vector<ArrowSchema*> fields_;
  std::vector<ArrowArray*> arrays_;
  const void* no_nulls_ = nullptr;
  ArrowSchema schema_;
  ArrowArray rows_;
};

}  // namespace flowjit::io::columnar
