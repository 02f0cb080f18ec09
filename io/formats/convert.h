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

// Fills the chunk's column `index` with values of the field's type. One that does not fit adds a
// fault.
void convert(Chunk& chunk, size_t index, CellColumn cells, const Field& field,
             const SourceSpec& spec);
// Its part for bytes, JSON and nested values.
void convert_nested(Chunk& chunk, size_t index, CellColumn cells, const Field& field,
                    const SourceSpec& spec);

}  // namespace flowjit::io
