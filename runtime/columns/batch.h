#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/value.h"

namespace flowjit {

// What the values of a string column are.
enum class TextForm : int64_t {
  Offsets,  // As int64, into `text`.
  Packed,   // PackedTexts.
  Short,    // PackedTexts, none of them long.
};

// A borrowed column, in Arrow's layout but for packed texts. Values are 8-byte aligned: int64,
// double or Int128; or bits for a bool.
struct ColumnView {
  const void* values = nullptr;
  const uint8_t* validity = nullptr;  // Absent when no value is null.
  const char* text = nullptr;
  int64_t bit_offset = 0;  // Of row 0, in `validity` and in a bool's `values`.
  TextForm form = TextForm::Offsets;

  bool is_null(size_t row) const;
  Datum at(Type type, size_t row) const;
};

// Lets an engine's effects end a push after the row in hand, with the engine still sound.
struct Cut {
  int64_t is_wanted = 0;
  int64_t end = 0;  // Set by an engine that has stopped: the first row that it did not take.
};

// Rows for one input: a view for each of its columns, of which only the used ones are read.
struct Batch {
  size_t rows = 0;
  const ColumnView* columns = nullptr;
  // What the host calls each row in errors, such as its line. Absent: `first_label` + row.
  const int64_t* labels = nullptr;
  int64_t first_label = 0;
  Cut* cut = nullptr;
};

inline int64_t label_of(const Batch& batch, size_t row) {
  return batch.labels != nullptr ? batch.labels[row]
                                 : batch.first_label + static_cast<int64_t>(row);
}

// Rows that own their memory.
struct OwnedBatch {
  size_t rows = 0;
  std::vector<ColumnView> columns;
  std::shared_ptr<void> memory;
};

}  // namespace flowjit
