#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/columns/batch.h"
#include "runtime/state/snapshot_bytes.h"

namespace flowjit::state {

// One total over the last `size` rows of a column, for each of its rows. Nulls are left out.
class FrameScan {
 public:
  enum class Kind : uint8_t { Count, FloatSum, IntSum, FloatMin, IntMin, FloatMax, IntMax };

  static std::unique_ptr<FrameScan> make(Kind kind, int64_t size);

  FrameScan() = default;
  FrameScan(const FrameScan&) = delete;
  FrameScan& operator=(const FrameScan&) = delete;
  virtual ~FrameScan() = default;

  // `seen` is how many rows it has taken before. The totals last until the next call, and are
  // words, or two words for an IntSum.
  virtual const void* take(const ColumnView& column, size_t begin, size_t end, int64_t seen) = 0;

  virtual size_t bytes() const = 0;
  virtual void save(SnapshotWriter& writer, int64_t seen) const = 0;
  virtual void load(SnapshotReader& reader, int64_t seen) = 0;
};

}  // namespace flowjit::state
