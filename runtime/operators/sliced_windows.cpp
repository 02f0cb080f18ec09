#include "runtime/operators/sliced_windows.h"

#include <algorithm>
#include <utility>

#include "runtime/state/ring.h"

namespace flowjit::operators {

using state::KeyTable;
using state::Ref;
using state::Ring;

SlicedWindows::SlicedWindows(Environment& environment, size_t index, const SlicedSpec& spec)
    : GridStage(environment, index, spec.entry),
      windows_(spec),
      item_(*spec.items.items),
      queues_(spec.queue, meter_),
      firing_(spec.entry.layout, meter_) {}

bool SlicedWindows::locate(int64_t time) {
  int64_t last_end = 0;
  const Bounds slice = windows_.grid.slice(time, last_end);
  if (last_end - 1 <= cursor_.watermark) return false;
  aim(slice, &open(slices_, slice, windows_.slice));
  expect_slice(slice);
  return true;
}

void SlicedWindows::expect_slice(Bounds slice) {
  const Bounds first = windows_.grid.first_ending_after(std::max(slice.start, reached() + 1));
  if (!next_ || first < *next_) next_ = first;
  wake_by(next_window_due());
}

void SlicedWindows::run_window_due(int64_t /*now*/) {
  const Bounds window = *next_;
  while (!slices_.empty() && slices_.begin()->first.end <= window.end) {
    const KeyTable& slice = *slices_.begin()->second;
    slice.for_each([&](Ref ref) {
      Ref queue = queues_.find(slice.at(ref));
      if (queue == 0) order_.push_back(queue = queues_.insert(slice.at(ref)));
      enqueue(queues_.at(queue), slice.at(ref) + windows_.slice_totals, slice.start);
    });
    discard_first(slices_);
  }
  const Bounds following = windows_.grid.following(window);
  for (Ref& ref : order_) {
    std::byte* const queue = queues_.at(ref);
    fire(queue, window);
    evict(queue, following.start);
    if (windows_.items.in<Ring>(queue).empty()) queues_.erase(std::exchange(ref, 0));
  }
  std::erase(order_, 0);
  next_.reset();
  if (!order_.empty()) next_ = following;
  if (!slices_.empty()) expect_slice(slices_.begin()->first);
}

void SlicedWindows::enqueue(std::byte* queue, const std::byte* totals, int64_t start) {
  Ring& ring = windows_.items.in<Ring>(queue);
  int64_t place = ring.tail;
  while (place > ring.head && windows_.item_start.in(ring.at(item_, place - 1)) >= start) --place;
  if (place == ring.tail || windows_.item_start.in(ring.at(item_, place)) != start) {
    windows_.item_start.in(ring.push(item_, meter_)) = start;
    for (int64_t number = ring.tail - 1; number > place; --number) {
      std::byte* const later = ring.at(item_, number);
      std::swap_ranges(later, later + item_.size(), ring.at(item_, number - 1));
    }
  }
  merge(ring.at(item_, place) + windows_.item_totals, totals);
  int64_t& split = windows_.split.in(queue);
  if (place >= split) {
    merge(queue + windows_.back, totals);
  } else {
    // A straggler for a slice that already has a suffix.
    restack(queue);
  }
}

void SlicedWindows::restack(std::byte* queue) {
  const state::Layout& totals = windows_.totals;
  const Ring& ring = windows_.items.in<Ring>(queue);
  for (int64_t number = ring.tail - 1; number >= ring.head; --number) {
    std::byte* const suffix = ring.at(item_, number) + windows_.item_suffix;
    totals.release(suffix, meter_);
    totals.copy(suffix, ring.at(item_, number) + windows_.item_totals, meter_);
    if (number + 1 < ring.tail) merge(suffix, ring.at(item_, number + 1) + windows_.item_suffix);
  }
  windows_.split.in(queue) = ring.tail;
  totals.release(queue + windows_.back, meter_);
  totals.create(queue + windows_.back, nullptr, meter_);
}

void SlicedWindows::evict(std::byte* queue, int64_t start) {
  Ring& ring = windows_.items.in<Ring>(queue);
  while (!ring.empty() && windows_.item_start.in(ring.at(item_, ring.head)) < start) {
    ring.pop(item_, meter_);
  }
  if (ring.head > windows_.split.in(queue)) restack(queue);
}

void SlicedWindows::fire(std::byte* queue, Bounds window) {
  const Ring& ring = windows_.items.in<Ring>(queue);
  std::byte* const record = firing_.at(firing_.create(queue));
  std::byte* const totals = record + windows_.entry_totals;
  if (ring.head < windows_.split.in(queue)) {
    merge(totals, ring.at(item_, ring.head) + windows_.item_suffix);
  }
  merge(totals, queue + windows_.back);
  entry_.contents.in<Contents>(record) = Contents::Unreported;
  close(record, window, window.end - 1);
  firing_.clear();
}

void SlicedWindows::finish() {
  GridStage::finish();
  queues_.shrink();
  firing_.shrink();
}

void SlicedWindows::count_usage(StageUsage& usage) const {
  usage.keys = queues_.size();
  for (const auto& [bounds, slice] : slices_) usage.keys += slice->size();
  usage.timers = next_ ? 1 : 0;
  usage.bytes += slices_.size() * sizeof(KeyTable);
}

void SlicedWindows::save_state(state::SnapshotWriter& writer) const {
  windows_.queue.save_shape(writer);
  writer.count(order_.size());
  for (const Ref ref : order_) windows_.queue.save(queues_.at(ref), writer);
  windows_.slice.save_shape(writer);
  writer.count(slices_.size());
  for (const auto& [bounds, owned] : slices_) {
    const KeyTable& slice = *owned;
    writer.word(bounds.start);
    writer.word(bounds.end);
    writer.count(slice.size());
    slice.for_each([&](Ref ref) { windows_.slice.save(slice.at(ref), writer); });
  }
}

void SlicedWindows::restore_state(state::SnapshotReader& reader) {
  const auto load = [&](KeyTable& table) {
    const Ref ref = table.create();
    table.layout().load(table.at(ref), reader, meter_);
    table.link(ref);
    return ref;
  };
  windows_.queue.check_shape(reader);
  for (size_t keys = reader.count(); keys > 0; --keys) order_.push_back(load(queues_));
  if (!order_.empty()) next_ = windows_.grid.first_ending_after(cursor_.watermark + 1);
  windows_.slice.check_shape(reader);
  for (size_t slices = reader.count(); slices > 0; --slices) {
    const int64_t start = reader.word();
    const Bounds bounds{reader.word(), start};
    KeyTable& slice = open(slices_, bounds, windows_.slice);
    for (size_t keys = reader.count(); keys > 0; --keys) load(slice);
    expect_slice(bounds);
  }
}

}  // namespace flowjit::operators
