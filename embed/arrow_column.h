#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "embed/arrow_schema.h"
#include "embed/convert.h"
#include "runtime/columns/batch.h"
#include "runtime/columns/text_packer.h"
#include "runtime/nested/parts.h"

namespace flowjit::embed {

// Reads one column of one of a host's batches.
class ArrowColumnReader {
 public:
  // Throws a Failure if the batch does not have the column's shape.
  ArrowColumnReader(const ArrowColumn& column, const ArrowArray& batch, const Zone& zone);

  Type type() const { return column_.format.type; }
  bool has_instants() const { return type() == kTime && !column_.format.is_local; }

  // Rows [begin, begin + rows) as `type`, borrowed or widened into `words`. Nothing if they must be
  // read one by one. Borrowed times and decimals may be out of range.
  std::optional<ColumnView> view(Type type, size_t begin, size_t rows,
                                 std::vector<int64_t>& words) const;
  // The same for a column of blobs, as packed texts.
  std::optional<ColumnView> texts(Type type, size_t begin, size_t rows, TextPacker& packer);
  // With `as_written`, a narrow float is the double that has its shortest text.
  // A nested value lasts until the next call.
  Cell read(size_t row, bool as_written) const;

 private:
  // An array, and where the batch's first row is in its buffers.
  struct Level {
    const ArrowArray* array = nullptr;
    int64_t offset = 0;
    const uint8_t* validity = nullptr;

    bool is_valid(int64_t row) const;
    const char* at(int64_t row, int width) const;
  };

  // Those of a nested column, and where its values are made.
  struct Nesting {
    std::vector<ArrowColumnReader> parts;
    std::vector<Converter> converters;
    PartsWriter out;
    std::string fault;
  };

  // Of a part, whose row 0 is the array's `first`.
  ArrowColumnReader(const ArrowColumn& column, const ArrowArray* array, int64_t first, int64_t rows,
                    const Zone& zone);
  void open(const ArrowArray* array, int64_t first, int64_t rows);

  // In arrow_parts.cpp.
  void open_parts(const Level& level, int64_t rows);
  Cell read_nested(const Level& level, int64_t row) const;
  // Each is false, with `fault` set, if the value cannot be read.
  bool add_parts(const Level& level, int64_t row, PartsWriter& out, std::string& fault) const;
  bool add_part(size_t part, int64_t row, PartsWriter& out, std::string& fault) const;

  Level enter(const ArrowArray* array, int64_t first, int64_t rows, int64_t buffers) const;
  Level enter_values(const ArrowArray* array, int64_t first, int64_t rows,
                     const Format& format) const;
  Cell read_value(const Level& level, int64_t row, bool as_written) const;
  ColumnView nulls_of(size_t begin, size_t rows) const;
  bool pack(const Level& level, int64_t begin, size_t rows, TextPacker& packer,
            ColumnView& view) const;
  bool pack_dictionary();
  Cell read_signed(const char* stored) const;

  const ArrowColumn& column_;
  const Zone& zone_;
  std::vector<Level> parents_with_nulls_;
  Level leaf_;
  Level dictionary_;
  TextPacker entry_packer_{/*hashes=*/true};
  ColumnView entries_;  // Of the dictionary, once it is packed.
  int64_t batch_rows_;
  std::unique_ptr<Nesting> nesting_;
};

}  // namespace flowjit::embed
