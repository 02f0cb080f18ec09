#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/columns/batch.h"
#include "runtime/value.h"

namespace flowjit::state {

// One total over the last `size` rows of a column, for each of its rows. Nulls are left out.
class FrameScan {
 public:
  enum class Kind : uint8_t { Count, FloatSum, IntSum, FloatMin, IntMin, FloatMax, IntMax };

  static std::unique_ptr<FrameScan> make(Kind kind, int64_t size);

  virtual ~FrameScan() = default;

  // `seen` is how many rows it has taken before. The totals last until the next call, and are
  // words, or two words for an IntSum.
  virtual const void* take(const ColumnView& column, size_t begin, size_t end, int64_t seen) = 0;

  virtual size_t bytes() const = 0;
  virtual std::unique_ptr<FrameScan> copy() const = 0;

  // The frame as two stacks, split at the last multiple of `size`. A row before that has the total
  // from it to the split, and a later one has its own. The back totals the later ones.
  virtual Int128 total(int64_t row, int64_t seen) const = 0;
  virtual Int128 back(int64_t seen) const = 0;
  // Rows must come in order, with null for the total of no values. Those from `split` on may make
  // a whole block.
  virtual void restore(int64_t row, int64_t split, const Datum& total) = 0;
};

}  // namespace flowjit::state
