#include "runtime/machine/feeder.h"

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "base/downcast.h"
#include "runtime/operators/block_rolling.h"

namespace flowjit::operators {
namespace {

// The totals of a piece stay in the cache until the loop has read them.
constexpr size_t kPieceRows = 4096;
// The columns with nulls in a batch of this many rows are likely those of later ones.
constexpr size_t kTypicalRows = 256;
// With more slots than this, a table no longer fits in a core's own cache.
constexpr uint64_t kLargeTableSlots = 65'536;

}  // namespace

void Feeder::push(const Batch& batch, size_t begin, size_t end) {
  const LoopKind plain = loop_for(batch);
  auto* const blocks =
      spec_.blocks ? &downcast<BlockRolling>(*environment_.cursor(*spec_.blocks).self) : nullptr;
  // Blocks are scanned ahead of the loop, so after a cut they must go back. If their state is
  // larger than the rows, it costs less to take those one at a time.
  const bool rewinds = blocks != nullptr && batch.cut != nullptr && !spec_.straight_sink;
  const bool goes_singly = rewinds && blocks->rows_held() / 16 >= end - begin - 1;
  BlockRolling::Mark mark = rewinds && !goes_singly ? blocks->mark() : BlockRolling::Mark();
  for (size_t next = begin; next < end;) {
    size_t rows = std::min(end - next, goes_singly ? 1 : kPieceRows);
    if (spec_.straight_sink) rows = std::min(rows, make_room(*spec_.straight_sink));
    if (blocks != nullptr) blocks->take(batch, next, next + rows);
    run(has_large_table() ? LoopKind::Prefetching : plain, batch, next, next + rows);
    next += rows;
    if (batch.cut == nullptr || batch.cut->end == 0) continue;
    if (rewinds && !goes_singly) {
      blocks->rewind(std::move(mark));
      blocks->take(batch, begin, batch.cut->end);
    }
    return;
  }
}

LoopKind Feeder::loop_for(const Batch& batch) {
  const auto has_nulls = [&](size_t column) { return batch.columns[column].validity != nullptr; };
  const std::vector<size_t>& used = spec_.used_columns;
  if (std::ranges::none_of(used, has_nulls)) return LoopKind::Dense;
  if (batch.rows < kTypicalRows || used.size() > std::numeric_limits<NullColumns>::digits) {
    return LoopKind::Nullable;
  }
  NullColumns columns = 0;
  for (size_t at = 0; at < used.size(); ++at) columns |= NullColumns{has_nulls(used[at])} << at;
  if (fitted_ == 0) fitted_ = loop_source_.fit(input_, columns);
  return columns == fitted_ ? LoopKind::Fitted : LoopKind::Nullable;
}

bool Feeder::has_large_table() const {
  return std::ranges::any_of(spec_.prefetched, [&](size_t stage) {
    const state::TableView* table = environment_.cursor(stage).table;
    return table != nullptr && table->mask >= kLargeTableSlots;
  });
}

size_t Feeder::make_room(size_t sink) const {
  const BatchBuilder::Cursor& output = environment_.cursor<SinkCursor>(sink).output;
  if (output.rows == output.capacity) {
    const auto& spec = downcast<const SinkSpec>(*environment_.spec.stages[sink]);
    environment_.effects.output(spec.output).make_room();
  }
  return output.capacity - output.rows;
}

void Feeder::run(LoopKind kind, const Batch& batch, size_t begin, size_t end, int64_t* times) {
  Loop& loop = loops_[static_cast<size_t>(kind)];
  if (loop == nullptr) loop = loop_source_.loop(input_, kind);
  loop(environment_.context, &batch, static_cast<int64_t>(begin), static_cast<int64_t>(end), times);
  environment_.rethrow();
}

}  // namespace flowjit::operators
