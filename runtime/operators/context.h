#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/columns/batch.h"
#include "runtime/columns/batch_builder.h"
#include "runtime/state/record_pool.h"

// The memory and the calls that generated code and the runtime share.
namespace flowjit::operators {

class Stage;

// What the loop needs of one stage at every row. Each kind of stage uses some of it.
struct Cursor {
  Stage* stage = nullptr;
  int64_t watermark = kBeforeAll;
  int64_t deadline = kAfterAll;  // The stage has nothing to do before the watermark gets here.
  int64_t sides[2] = {kBeforeAll, kBeforeAll};  // The watermarks of two inputs.
  int64_t arrivals = 0;

  // Of a stage that gives rows their time.
  int64_t greatest = kBeforeAll;
  int64_t epoch_nanos = 0;  // The unit of a numeric time, once a row has settled it.
  int64_t epoch_ticks = 0;  // The same, or 0 if it is less than a tick.
  int64_t hosted = 0;       // Whether the host moves the watermark.

  // Times in [from, from + width) belong to `table`, or to each of `tables` if windows overlap.
  int64_t from = 0;
  uint64_t width = 0;
  state::TableView* table = nullptr;
  state::TableView* const* tables = nullptr;
  int64_t table_count = 0;

  // A join that answers early has nothing to give before one of its `sides` gets here.
  int64_t early_deadline = kBeforeAll;

  // The pools of a join's left and right rows.
  state::TableView* rows[2] = {};

  // Of a rolling stage that works in blocks: for each accumulator, a total for each row.
  const void* const* totals = nullptr;

  BatchBuilder::Cursor output{};
};

// The start of an instance's memory. A Cursor for each stage follows it, and then a
// BatchBuilder::Slot for each output column, so generated code finds them all at fixed offsets.
struct Context {
  int64_t failed = 0;  // Generated code returns as soon as a call sets it.
  int64_t clock = 0;
};

constexpr size_t cursor_offset(size_t stage) { return sizeof(Context) + stage * sizeof(Cursor); }
constexpr size_t slot_offset(size_t stages, size_t slot) {
  return cursor_offset(stages) + slot * sizeof(BatchBuilder::Slot);
}

// Takes rows [begin, end) of a batch through the query, or only writes their `times`.
using Loop = void (*)(Context*, const Batch*, int64_t begin, int64_t end, int64_t* times);

// A bit for each of an input's used columns that has nulls.
using NullColumns = uint64_t;

enum class LoopKind : uint8_t {
  Dense,  // For a batch in which no used column has a null.
  Nullable,
  Prefetching,  // The same, for when a table has outgrown the cache.
  Fitted,       // For a batch in which just some known columns have nulls.
  PeekTimes,
  Count,
};

// The generated functions that a stage calls. They share one signature; the comments name the
// arguments that follow the context. A global window has no bounds, so for it `end` - 1 carries the
// time that a firing would have.
enum class Hook : uint8_t {
  Watermark,   // (-, watermark): passes it downstream.
  EventTimer,  // (window, start, end, now, parts)
  ClockTimer,  // (window, start, end, now, parts)
  Close,       // (window, start, end, now, count): AlignedWindows gives many, side by side.
  Merge,       // (target, source): windows of a session stage, or the accumulators of slices.
  Merged,      // (window, start, end, now): `on merge`.
  Row,         // (row, time, rank): gives a row that was held.
  RightRow,    // (row)
  Count,
};
using HookFunction = void (*)(Context*, std::byte* record, int64_t, int64_t, int64_t, int64_t);

// Whether a window has rows, in the order that merging keeps the greatest of.
enum class Contents : uint8_t { Empty, Reported, Unreported };

}  // namespace flowjit::operators
