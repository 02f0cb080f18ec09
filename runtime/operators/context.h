#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/columns/batch.h"
#include "runtime/columns/batch_builder.h"
#include "runtime/state/record_pool.h"
#include "runtime/state/ring.h"

// The memory and the calls that generated code and the runtime share.
namespace flowjit::operators {

class Operator;

// What generated code needs of an operator at every row. A kind that needs more has its own.
struct Cursor {
  Operator* self = nullptr;
  int64_t watermark = kBeforeAll;
  int64_t deadline = kAfterAll;  // It has nothing to do before the watermark gets here.
  int64_t arrivals = 0;
  state::TableView* table = nullptr;  // The one that a row probes.
  int64_t first_held = kAfterAll;     // The time of the row that is to be given next, if it waits.
  int64_t passed = kBeforeAll;        // The watermark that it has passed on, if it waits for rows.
};

struct TimeCursor : Cursor {
  int64_t greatest = kBeforeAll;
  int64_t epoch_nanos = 0;  // The unit of a numeric time, once a row has settled it.
  int64_t epoch_ticks = 0;  // The same, or 0 if it is less than a tick.
  int64_t hosted = 0;       // Whether the host moves the watermark.
};

// Times in [from, from + width) belong to `table`, or to each of `tables` if windows overlap.
struct GridCursor : Cursor {
  int64_t from = 0;
  uint64_t width = 0;
  state::TableView* const* tables = nullptr;
  int64_t table_count = 0;
};

struct TwoSidedCursor : Cursor {
  std::array<int64_t, 2> sides{kBeforeAll, kBeforeAll};  // Their watermarks.
};

struct JoinCursor : TwoSidedCursor {
  std::array<state::TableView*, 2> rows{};
};

struct AsofCursor : TwoSidedCursor {
  // It can answer no row early before one of its `sides` gets here.
  int64_t early_deadline = kBeforeAll;
  int64_t coming = kBeforeAll;      // The watermark that the right side's next row will bring.
  int64_t first_right = kAfterAll;  // The time of the first right row that waits for its turn.
};

struct ForwardCursor : AsofCursor {
  // What generated code has found for the first left row: kBeforeAll if it has given it, and
  // otherwise how far the right side must come, unless a row of its key does first.
  int64_t needs = kBeforeAll;
  int64_t tried = 0;  // The key's rows before this number fail its condition.
};

struct LookAheadCursor : Cursor {
  state::Ring* waiting = nullptr;
  // The watermark that the first row waits for. At kBeforeAll, it has yet to be looked at.
  int64_t first_due = kAfterAll;
};

// A frame whose rows lie in lanes. Each of these is a record with every field widened to kLanes.
struct LaneState {
  static constexpr int64_t kLanes = 8;
  // The last rows' totals over 1, 2 and 4 rows and over whole groups, and that of the block so far.
  enum Kept : uint8_t { One, Two, Four, Groups, Prefix, Count };

  std::byte* kept = nullptr;
  std::byte* block = nullptr;  // Before `position` the totals of its groups; after it, suffixes.
  int64_t position = 0;
  std::byte* rows = nullptr;  // A ring of groups of operands.
  int64_t row_group = 0;
  int64_t room = 0;            // The number of the first row for which these must grow.
  std::byte* total = nullptr;  // The last row's, as a plain record.
};

struct LaneCursor : Cursor {
  LaneState* lanes = nullptr;
};

// The start of a long frame's block. The back's totals follow, and then the suffixes.
struct Stacks {
  // A frame gets stacks when it has more rows than this, and keeps them until it has half as many.
  static constexpr int64_t kShortRows = 16;

  size_t bytes;
  int64_t head;
  int64_t split;
};

struct RankingCursor : Cursor {
  state::TableView* rows = nullptr;
};

struct ProcessCursor : Cursor {
  // A few entries that have become blank stay as idle ones, so that a busy key which often comes
  // back to its first values is not freed and added again each time. Nothing else can tell.
  static constexpr int64_t kMostIdle = 4096;

  std::byte* workspace = nullptr;
  int64_t idle = 0;
  // Those of ForgottenKeys, while generated code may log a key over the oldest one. With many keys,
  // nearly every row does.
  void* full_log = nullptr;
  int64_t* floor = nullptr;
};

struct SinkCursor : Cursor {
  BatchBuilder::Cursor output{};
};

inline constexpr size_t kCursorBytes = 112;
inline constexpr size_t kCacheLine = 64;

// Where a replica writes the records that it gives.
struct Outbox {
  std::byte* next = nullptr;
  std::byte* end = nullptr;
};

// What only the replicas of a sharded plan have. runtime/exchange/round.h explains the terms.
struct ReplicaContext {
  // Of the row or the firing in hand. The records that it gives carry them.
  int64_t ordinal = 0;
  int64_t tick = 0;

  int64_t open_crossings = 0;  // The bits of `tick` that a watermark may set: all during a step.
  int64_t passes = 0;          // Of the step's watermark, through stages that it may fire.
  int64_t due_position = 0;    // No stage has anything to do before it.
  int64_t marks = 0;           // Record::Marks, of all that it has given.
  Outbox outbox;
  Outbox* const* routes = nullptr;  // The head's, by key group. One more is for the other records.

  int64_t* const* series = nullptr;     // By signal and step.
  const int64_t* origins = nullptr;     // By step.
  int64_t first_ordinal = 0;            // The loop's records count from it.
  std::array<int64_t, 2> last_steps{};  // Of two inputs that come merged by time.
};

// The start of an instance's memory. A Cursor for each stage follows it, and then a
// BatchBuilder::Slot for each output column, so generated code finds them all at fixed offsets.
struct Context {
  int64_t failed = 0;  // Generated code returns as soon as a call sets it.
  int64_t clock = 0;
  ReplicaContext replica;
};

constexpr size_t cursor_offset(size_t stage) { return sizeof(Context) + stage * kCursorBytes; }
constexpr size_t slot_offset(size_t stages, size_t slot) {
  return cursor_offset(stages) + slot * sizeof(BatchBuilder::Slot);
}

// Takes rows [begin, end) of a batch through the query. A peeking loop writes only each row's time
// to `out`. A wide one stops before the first rows that it cannot take at once, and writes their
// index. A fragment's loop is given records in place of the batch, and their Marks for `out`.
using Loop = void (*)(Context*, const Batch*, int64_t begin, int64_t end, void* out);

enum class LoopKind : uint8_t {
  Dense,  // For a batch in which no used column has a null.
  Nullable,
  WideDense,
  WideNullable,
  FetchingDense,  // For large tables: it fetches what later rows will need of them.
  FetchingNullable,
  PeekTimes,
  // Of the first of two inputs. It is given a TwoInputs for `out`, and nothing else.
  MergedDense,
  MergedNullable,
  Count,
};

// A generated function that an operator calls. It is set when the program is linked, and again if a
// draft is optimized, which other threads may be running.
template <typename... Arguments>
class Hook {
 public:
  using Function = void (*)(Context*, Arguments...);

  explicit operator bool() const { return get() != nullptr; }
  Function get() const { return std::atomic_ref(function_).load(std::memory_order_acquire); }
  void set(void* address) const {
    std::atomic_ref(function_).store(reinterpret_cast<Function>(address),
                                     std::memory_order_release);
  }

 private:
  mutable Function function_ = nullptr;
};

using RecordHook = Hook<std::byte* /*record*/>;
using MergeHook = Hook<std::byte* /*target*/, const std::byte* /*source*/>;
using RowHook = Hook<std::byte* /*row*/, int64_t /*time*/>;
// A global window has no bounds, so for it `end` - 1 carries the time that a firing would have.
template <typename... More>
using WindowHook =
    Hook<std::byte* /*entry*/, int64_t /*start*/, int64_t /*end*/, int64_t /*now*/, More...>;

// Whether a window has rows, in the order that merging keeps the greatest of.
enum class Contents : uint8_t { Empty, Reported, Unreported };

}  // namespace flowjit::operators
