#include "runtime/operators/sliced_windows.h"

#include <algorithm>
#include <utility>

#include "runtime/state/ring.h"

namespace flowjit::operators {

using state::KeyTable;
using state::Ref;
using state::Ring;

SlicedWindows::SlicedWindows(Environment& environment, const SlicedSpec& spec)
    : GridWindows(environment, spec),
      item_(*spec.slices.items.items),
      queues_(spec.slices.queue, meter_),
      firing_(spec.entry, meter_) {}

bool SlicedWindows::locate(int64_t time) {
  int64_t last_end = 0;
  const Bounds slice = windows_.grid.slice(time, last_end);
  if (last_end - 1 <= cursor_.watermark) return false;
  aim(slice, &open(open_, slice, slices_.slice));
  expect_slice(slice);
  return true;
}

void SlicedWindows::expect_slice(Bounds slice) {
  const Bounds first = windows_.grid.first_ending_after(std::max(slice.start, reached() + 1));
  if (!next_ || first < *next_) next_ = first;
  wake_by(next_window_due());
}

void SlicedWindows::run_window_due(int64_t /*now*/) {
  constexpr size_t kLookAhead = 4;
  const Bounds window = *next_;
  while (!open_.empty() && open_.begin()->first.end <= window.end) {
    const KeyTable& slice = *open_.begin()->second;
    slice.for_each([&](Ref ref) {
      Ref queue = queues_.find(slice.at(ref));
      if (queue == 0) order_.push_back(queue = queues_.insert(slice.at(ref)));
      enqueue(queues_.at(queue), slice.at(ref) + slices_.slice_totals, slice.start);
    });
    discard_first(open_);
  }
  const auto restored = restored_.extract(window);
  if (restored) fire_restored(*restored.mapped(), window);

  const Bounds following = windows_.grid.following(window);
  for (size_t index = 0; index < order_.size(); ++index) {
    // Each queue's items lie in a block of their own, which no hardware prefetcher foresees.
    if (index + kLookAhead < order_.size()) {
      const Ring& ahead = slices_.items.in<Ring>(queues_.at(order_[index + kLookAhead]));
      __builtin_prefetch(ahead.at(item_, ahead.head));
      __builtin_prefetch(ahead.at(item_, ahead.head + 1));
    }
    Ref& ref = order_[index];
    if (!restored) fire(queues_.at(ref), window);
    evict(queues_.at(ref), following.start);
    if (slices_.items.in<Ring>(queues_.at(ref)).empty()) queues_.erase(std::exchange(ref, 0));
  }
  std::erase(order_, 0);
  expect_next(following);
}

void SlicedWindows::expect_next(Bounds following) {
  next_.reset();
  if (!restored_.empty()) next_ = restored_.begin()->first;
  if (!order_.empty()) next_ = following;
  if (!open_.empty()) expect_slice(open_.begin()->first);
}

void SlicedWindows::enqueue(std::byte* queue, const std::byte* totals, int64_t start) {
  Ring& ring = slices_.items.in<Ring>(queue);
  int64_t place = ring.tail;
  while (place > ring.head && slices_.item_start.in(ring.at(item_, place - 1)) >= start) --place;
  if (place == ring.tail || slices_.item_start.in(ring.at(item_, place)) != start) {
    slices_.item_start.in(ring.push(item_, meter_)) = start;
    for (int64_t number = ring.tail - 1; number > place; --number) {
      std::byte* const later = ring.at(item_, number);
      std::swap_ranges(later, later + item_.size(), ring.at(item_, number - 1));
    }
  }
  merge(ring.at(item_, place) + slices_.item_totals, totals);
  int64_t& split = slices_.split.in(queue);
  if (place >= split) {
    merge(queue + slices_.back, totals);
  } else {
    // A straggler for a slice that already has a suffix.
    restack(queue);
  }
}

void SlicedWindows::sum_suffixes(std::byte* queue) {
  const Ring& ring = slices_.items.in<Ring>(queue);
  const int64_t split = slices_.split.in(queue);
  for (int64_t number = split - 1; number >= ring.head; --number) {
    std::byte* const suffix = ring.at(item_, number) + slices_.item_suffix;
    slices_.totals.release(suffix, meter_);
    slices_.totals.copy(suffix, ring.at(item_, number) + slices_.item_totals, meter_);
    if (number + 1 < split) merge(suffix, ring.at(item_, number + 1) + slices_.item_suffix);
  }
}

void SlicedWindows::restack(std::byte* queue) {
  slices_.split.in(queue) = slices_.items.in<Ring>(queue).tail;
  sum_suffixes(queue);
  slices_.totals.release(queue + slices_.back, meter_);
  slices_.totals.create(queue + slices_.back, nullptr, meter_);
}

void SlicedWindows::evict(std::byte* queue, int64_t start) {
  Ring& ring = slices_.items.in<Ring>(queue);
  while (!ring.empty() && slices_.item_start.in(ring.at(item_, ring.head)) < start) {
    ring.pop(item_, meter_);
  }
  if (ring.head > slices_.split.in(queue)) restack(queue);
}

void SlicedWindows::add_queue(std::byte* record, const std::byte* queue) {
  const Ring& ring = slices_.items.in<Ring>(queue);
  if (ring.head < slices_.split.in(queue)) {
    merge(record + entries_.totals, ring.at(item_, ring.head) + slices_.item_suffix);
  }
  merge(record + entries_.totals, queue + slices_.back);
  entries_.contents.in<Contents>(record) = Contents::Unreported;
}

void SlicedWindows::fire(std::byte* queue, Bounds window) {
  std::byte* const record = firing_.at(firing_.create(queue));
  add_queue(record, queue);
  close(record, window, window.end - 1);
  firing_.clear();
}

void SlicedWindows::fire_restored(KeyTable& table, Bounds window) {
  for (const Ref ref : order_) {
    add_queue(table.at(table.find_or_insert(queues_.at(ref))), queues_.at(ref));
  }
  table.for_each([&](Ref ref) { close(table.at(ref), window, window.end - 1); });
}

void SlicedWindows::finish() {
  GridWindows::finish();
  queues_.shrink();
  firing_.shrink();
}

void SlicedWindows::count_usage(StageUsage& usage) const {
  usage.keys = queues_.size();
  for (const Tables* tables : {&open_, &restored_}) {
    for (const auto& [bounds, table] : *tables) usage.keys += table->size();
  }
  usage.timers = next_ ? 1 : 0;
  usage.bytes += open_.size() * sizeof(KeyTable);
}

void SlicedWindows::save_state(snapshot::Writer& writer) const {
  begin_entries(writer);
  for (const auto& [bounds, window] : restored_) save_entries(*window, writer);
  writer.begin_section("queues", slices_.queue);
  writer.write(snapshot::Records::of(queues_, order_));
  writer.begin_section("slices", slices_.slice);
  for (const auto& [bounds, slice] : open_)
    writer.write(snapshot::Records::of(*slice, slice->live()));
}

void SlicedWindows::restore_state(const snapshot::Reader& reader) {
  restore_entries(
      reader, [&](Bounds window) -> KeyTable& { return open(restored_, window, entries_.entry); },
      [](Owner owner) { owner.table->link(owner.ref); });

  const auto load = [](KeyTable& table, const snapshot::Reader::Record& saved) {
    const Ref ref = table.create();
    saved.load(table.at(ref));
    table.link(ref);
    return ref;
  };
  reader.read("queues", slices_.queue, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const queue = queues_.at(order_.emplace_back(load(queues_, saved)));
    const Ring& ring = slices_.items.in<Ring>(queue);
    const int64_t split = slices_.split.in(queue);
    snapshot::expect(ring.head <= split && split <= ring.tail);
    if (split == ring.tail) close_gaps(queue + slices_.back);
    sum_suffixes(queue);
  });
  reader.read("slices", slices_.slice, meter_, [&](const snapshot::Reader::Record& saved) {
    const Bounds bounds{reader.conversion.time(saved.table.end),
                        reader.conversion.time(saved.table.start)};
    load(open(open_, bounds, slices_.slice), saved);
  });
  expect_next(order_.empty() ? Bounds() : windows_.grid.first_ending_after(cursor_.watermark + 1));
}

std::unique_ptr<Operator> SlicedSpec::start(Environment& environment) const {
  return std::make_unique<SlicedWindows>(environment, *this);
}

}  // namespace flowjit::operators
