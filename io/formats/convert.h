#pragma once

#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// One cell for each row of a chunk.
struct CellColumn {
  const Cell* first;
  size_t stride;

  Cell operator[](size_t row) const { return first[row * stride]; }
};

// Fills `out` with values of the field's final type. One that does not fit adds a fault to `chunk`.
void convert(Chunk& chunk, CellColumn cells, const Field& field, const SourceSpec& spec,
             ColumnData& out);

}  // namespace flowjit::io
