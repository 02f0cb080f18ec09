#include "runtime/machine/feeder.h"
#include "runtime/state/key_table.h"

#include <algorithm>

namespace flowjit::operators {
namespace {

constexpr size_t kLanes = LaneState::kLanes;
// Fewer rows do not pay for compiling a wide loop, nor for fetching keys ahead.
constexpr size_t kManyRows = 32;
// How often it looks whether a table has become large.
constexpr size_t kPieceRows = 4096;

bool is_cut(const Batch& batch) { return batch.cut != nullptr && batch.cut->end != 0; }

}  // namespace

void Feeder::push(const Batch& given, size_t begin, size_t end) {
  if (may_be_draft_ && !loop_source_.stays_a_draft_for(end - begin)) {
    may_be_draft_ = false;
    loops_ = {};
  }
  const Batch& batch = *with_packed_texts(given, begin, end);
  const bool has_nulls = has_nulls_in(batch);
  // A frame cannot give back the rows after one at which the push is cut.
  const bool may_go_wide =
      !spec_.wide_stages.empty() && !(batch.cut != nullptr && spec_.wide_rows_may_fail);
  if (end - begin < kManyRows || may_be_draft_)
    return run(has_nulls ? LoopKind::Nullable : LoopKind::Dense, batch, begin, end);
  while (begin < end && !is_cut(batch)) {
    const size_t last = std::min(end, begin + kPieceRows);
    if (has_large_state(environment_, spec_.prefetched)) {
      run(has_nulls ? LoopKind::FetchingNullable : LoopKind::FetchingDense, batch,
          std::exchange(begin, last), last);
    } else if (may_go_wide) {
      begin = push_wide(batch, begin, last, has_nulls);
    } else {
      run(has_nulls ? LoopKind::Nullable : LoopKind::Dense, batch, std::exchange(begin, last),
          last);
    }
  }
}

bool has_large_state(const Environment& environment, std::span<const size_t> stages) {
  constexpr size_t kCacheBytes = size_t{1} << 20;
  // For each key, besides its record: its slots, and a few lines of what it owns.
  constexpr size_t kIndexBytes = 16;
  constexpr size_t kOwnedBytes = 2048;
  return std::ranges::any_of(stages, [&](size_t stage) {
    const Cursor& cursor = environment.cursor(stage);
    const auto* const table = static_cast<const state::KeyTable*>(cursor.table);
    if (table == nullptr) return false;
    const size_t owned = table->layout().owns_memory()
                             ? std::min(cursor.self->meter().bytes, table->size() * kOwnedBytes)
                             : 0;
    return std::max(table->size() * (table->layout().size() + kIndexBytes), owned) >= kCacheBytes;
  });
}

bool Feeder::push_merged(TwoInputs& rows, const Feeder& second) {
  if (may_be_draft_) return false;
  const bool has_nulls =
      has_nulls_in(*rows.sides[0].batch) || second.has_nulls_in(*rows.sides[1].batch);
  run(has_nulls ? LoopKind::MergedNullable : LoopKind::MergedDense, *rows.sides[0].batch, 0, 0,
      &rows);
  return true;
}

bool Feeder::has_nulls_in(const Batch& batch) const {
  return std::ranges::any_of(spec_.used_columns, [&](InputSpec::Column column) {
    return batch.columns[column.index].validity != nullptr;
  });
}

// Takes as many rows as the wide loop can, and then those that it stopped at. Gives the next.
size_t Feeder::push_wide(const Batch& batch, size_t begin, size_t end, bool has_nulls) {
  int64_t stop = 0;
  run(has_nulls ? LoopKind::WideNullable : LoopKind::WideDense, batch, begin, end, &stop);
  const auto next = static_cast<size_t>(stop);
  if (is_cut(batch)) return end;
  rows_between_tries_ =
      next - begin >= kManyRows ? kLanes : std::clamp(2 * rows_between_tries_, kLanes, kPieceRows);
  const size_t lane = spec_.lanes ? environment_.cursor(*spec_.lanes).arrivals % kLanes : 0;
  const size_t last = std::min(end, next + (lane != 0 ? kLanes - lane : rows_between_tries_));
  if (next < last) run(has_nulls ? LoopKind::Nullable : LoopKind::Dense, batch, next, last);
  return last;
}

const Batch* Feeder::with_packed_texts(const Batch& batch, size_t begin, size_t end) {
  size_t packers = 0;
  for (const auto [index, type] : spec_.used_columns) {
    if (!type.is_blob() || batch.columns[index].form != TextForm::Offsets) continue;
    if (packers == 0)
      views_.assign(batch.columns, batch.columns + spec_.used_columns.back().index + 1);
    if (packers == packers_.size()) packers_.emplace_back(/*hashes=*/false);
    TextPacker& packer = packers_[packers++];
    ColumnView& view = views_[index];
    if (!packer.pack_offsets<int64_t>(static_cast<const int64_t*>(view.values) + begin, view.text,
                                      end - begin, view)) {
      throw RunError("a string has 2 GiB or more", {});
    }
    view.values = std::bit_cast<const void*>(std::bit_cast<uintptr_t>(view.values) -
                                             begin * sizeof(PackedText));
  }
  if (packers == 0) return &batch;
  packed_ = batch;
  packed_.columns = views_.data();
  return &packed_;
}

void Feeder::run(LoopKind kind, const Batch& batch, size_t begin, size_t end, void* out) {
  Loop& loop = loops_[static_cast<size_t>(kind)];
  if (loop == nullptr) loop = loop_source_.loop(input_, kind);
  loop(environment_.context, &batch, static_cast<int64_t>(begin), static_cast<int64_t>(end), out);
  environment_.rethrow();
}

}  // namespace flowjit::operators
