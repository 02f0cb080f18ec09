#include "runtime/operators/sliced_windows.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/downcast.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {

using state::KeyTable;
using state::Ref;
using state::Ring;

namespace {

using state::Collection;
using state::ValueCollection;

// Lets a window that closes at once read its queue's collection, and free its own.
class LentCollection final : public ValueCollection {
 public:
  LentCollection(const state::CollectionSpec& spec, state::Meter& meter, Collection& lender)
      : ValueCollection(spec, meter), lender_(downcast<ValueCollection>(lender)) {}

  Datum result(double fraction, Scratch& scratch) override {
    return lender_.result(fraction, scratch);
  }
  size_t size() const override { return lender_.size(); }
  void for_each(const Visit& visit) const override { lender_.for_each(visit); }

 private:
  static void refuse() { assert(!"it is only read"); }
  void add(const Datum& /*value*/, int64_t /*arrival*/) override { refuse(); }
  void remove(const Datum& /*value*/) override { refuse(); }
  void absorb(Collection& /*other*/) override { refuse(); }
  void adopt(std::byte* /*item*/) override { refuse(); }

  ValueCollection& lender_;
};

// A key's entries lie in a table for each window, so each is a miss or two.
void prefetch_entries(const auto& windows, const std::byte* key) {
  for (const auto& window : windows) static_cast<const KeyTable&>(*window).prefetch_slot(key);
  for (const auto& window : windows) static_cast<const KeyTable&>(*window).prefetch_record(key);
}

}  // namespace

SlicedWindows::SlicedWindows(Environment& environment, const SlicedSpec& spec)
    : AlignedWindows(environment, spec, /*is_sliced=*/true),
      sliced_(spec),
      item_(*spec.slices.items.items),
      queues_(spec.slices.queue, meter_),
      firing_(spec.entry, meter_),
      primed_(spec.primed, meter_) {}

bool SlicedWindows::aim_at_open(int64_t time) {
  own().table_count = 0;
  return aim_among(open_, time) &&
         (entries_.lateness == 0 || cursor_.table->end - 1 > cursor_.watermark);
}

bool SlicedWindows::locate(int64_t time) {
  int64_t last_end = 0;
  const Bounds slice = windows_.grid.slice(time, last_end);
  aim({}, nullptr);
  if (closing_time({last_end}) <= cursor_.watermark) return false;
  current_.clear();
  if (entries_.lateness != 0 && slice.end - 1 <= cursor_.watermark) {
    const int64_t after = std::max(time, cursor_.watermark + 1 - entries_.lateness);
    for (Bounds window = windows_.grid.first_ending_after(after);
         window.start <= time && window.end - 1 <= cursor_.watermark;
         window = windows_.grid.following(window)) {
      current_.push_back(&table_of(window));
    }
  }
  own().tables = current_.data();
  own().table_count = std::ssize(current_);
  aim(slice, last_end - 1 > cursor_.watermark ? &open_slice(slice) : nullptr);
  return true;
}

KeyTable& SlicedWindows::open_slice(Bounds slice) {
  if (sliced_.is_primed.exists() && !open_.contains(slice)) {
    Bounds window = windows_.grid.first_ending_after(std::max(slice.start, cursor_.watermark + 1));
    for (; window.start <= slice.start; window = windows_.grid.following(window)) table_of(window);
  }
  KeyTable& table = open(open_, slice, slices_.slice);
  expect_slice(slice);
  return table;
}

state::TableView* const* SlicedWindows::windows_to_prime(const std::byte* record) {
  const Bounds slice{cursor_.table->end, cursor_.table->start};
  std::byte* const known = primed_.at(primed_.find_or_insert(record));
  int64_t& from = sliced_.primed_from.in(known);
  int64_t& until = sliced_.primed_until.in(known);
  bool goes_on = from < until && from <= slice.end && slice.end <= until;
  for (const auto& [own, last] : sliced_.periods)
    goes_on &= std::exchange(last.in(known), own.in(record)) == own.in(record);
  if (!goes_on) from = until = slice.end;
  to_prime_.clear();
  for (auto window = ahead_.lower_bound({until, kBeforeAll});
       window != ahead_.end() && window->first.start <= slice.start; ++window) {
    to_prime_.push_back(window->second.get());
    until = window->first.end + 1;
  }
  if (to_prime_.size() > 1) prefetch_entries(to_prime_, record);
  to_prime_.push_back(nullptr);
  return to_prime_.data();
}

void SlicedWindows::forget_priming(const std::byte* key) {
  if (const Ref ref = primed_.size() != 0 ? primed_.find(key) : 0; ref != 0) primed_.erase(ref);
}

void SlicedWindows::prepare_for_timer(Owner owner) {
  const std::byte* const key = owner.table->at(owner.ref);
  forget_priming(key);
  auto slice = open_.begin();
  const auto skip_to_rows = [&] {
    while (slice != open_.end() && slice->second->find(key) == 0) ++slice;
  };
  skip_to_rows();
  const Ref queued = queues_.find(key);
  if (slice == open_.end() && (queued == 0 || items(queues_.at(queued)).empty())) return;
  prefetch_entries(ahead_ | std::views::values, key);
  std::byte* const queue =
      queued != 0 ? queues_.at(queued) : queue_of(slice->second->at(slice->second->find(key)));
  for (Bounds window = next_.value_or(Bounds()); slice != open_.end() || !items(queue).empty();) {
    if (items(queue).empty())
      window = std::max(window, windows_.grid.first_ending_after(slice->first.start));
    for (; slice != open_.end() && slice->first.end <= window.end; skip_to_rows()) {
      KeyTable& table = *slice->second;
      const Ref ref = table.find(key);
      enqueue(queue, table.at(ref) + slices_.slice_totals, table.start);
      table.erase(ref);
    }
    add_queue(open(ahead_, window, entries_.entry), queue);
    window = windows_.grid.following(window);
    evict(queue, window.start);
  }
  // It would keep its serial until the next slide, and when that comes depends on other keys.
  if (queued != 0) return;
  queues_.erase(order_.back());
  order_.pop_back();
}

void SlicedWindows::expect_slice(Bounds slice) {
  const Bounds first = windows_.grid.first_ending_after(std::max(slice.start, reached() + 1));
  if (!next_ || first < *next_) next_ = first;
  wake_by(next_window_due());
}

int64_t SlicedWindows::next_window_due() const {
  return std::min(AlignedWindows::next_window_due(), next_ ? next_->end - 1 : kAfterAll);
}

void SlicedWindows::run_window_due(int64_t now) {
  aim({}, nullptr);
  const bool comes_first = next_ && next_->end - 1 == now &&
                           (ahead_.empty() || *next_ <= ahead_.begin()->first) &&
                           (behind_.empty() || closing_time(behind_.begin()->first) != now);
  comes_first ? slide(*next_) : AlignedWindows::run_window_due(now);
}

std::byte* SlicedWindows::queue_of(const std::byte* slice) {
  if (const Ref known = queues_.find(slice); known != 0) return queues_.at(known);
  std::byte* const queue = queues_.at(order_.emplace_back(queues_.insert(slice)));
  slices_.queue_serial.in(queue) = slices_.slice_serial.in(slice);
  return queue;
}

void SlicedWindows::sort_queues(std::vector<Ref>& order) const {
  const auto serial = [&](Ref ref) { return slices_.queue_serial.in(queues_.at(ref)); };
  const auto fresh = order.begin() + static_cast<ptrdiff_t>(sorted_);
  if (fresh == order.end()) return;
  if (!std::ranges::is_sorted(fresh, order.end(), {}, serial))
    std::ranges::sort(fresh, order.end(), {}, serial);
  std::ranges::inplace_merge(
      std::ranges::upper_bound(order.begin(), fresh, serial(*fresh), {}, serial), fresh,
      order.end(), {}, serial);
}

void SlicedWindows::slide(Bounds window) {
  constexpr size_t kKeysAtOnce = 32;
  while (!open_.empty() && open_.begin()->first.end <= window.end) {
    const KeyTable& slice = *open_.begin()->second;
    slice.for_each([&](Ref ref) {
      enqueue(queue_of(slice.at(ref)), slice.at(ref) + slices_.slice_totals, slice.start);
    });
    discard_first(open_);
  }
  sort_queues(order_);
  stamp({window.end - 1, Firing::Kind::WindowEnd, window});
  KeyTable* const table = entries_.lateness != 0 || ahead_.contains(window)
                              ? &open(ahead_, window, entries_.entry)
                              : nullptr;
  const Bounds following = windows_.grid.following(window);
  for (size_t first = 0; first < order_.size(); first += kKeysAtOnce) {
    const std::span queues =
        std::span(order_).subspan(first, std::min(kKeysAtOnce, order_.size() - first));
    // Each queue's items lie in a block of their own, which no hardware prefetcher foresees.
    for (const Ref ref : queues) slices_.queue.prefetch_owned(queues_.at(ref));
    if (table == nullptr) fire(queues, window);
    for (Ref& ref : queues) {
      std::byte* const queue = queues_.at(ref);
      if (table != nullptr) add_queue(*table, queue);
      evict(queue, following.start);
      if (!items(queue).empty()) continue;
      forget_priming(queue);
      queues_.erase(std::exchange(ref, 0));
    }
  }
  std::erase(order_, 0);
  sorted_ = order_.size();
  expect_next(following);
}

void SlicedWindows::expect_next(Bounds following) {
  next_.reset();
  if (!order_.empty()) next_ = following;
  if (!open_.empty()) expect_slice(open_.begin()->first);
}

void SlicedWindows::enqueue(std::byte* queue, std::byte* totals, int64_t start) {
  Ring& ring = items(queue);
  int64_t place = ring.tail;
  while (place > ring.head && slices_.item_start.in(ring.at(item_, place - 1)) >= start) --place;
  if (place == ring.tail || slices_.item_start.in(ring.at(item_, place)) != start) {
    slices_.item_start.in(ring.push(item_, meter_)) = start;
    for (int64_t number = ring.tail - 1; number > place; --number) {
      std::byte* const later = ring.at(item_, number);
      std::swap_ranges(later, later + item_.size(), ring.at(item_, number - 1));
    }
  }
  std::byte* const item = ring.at(item_, place) + slices_.item_totals;
  merge(item, totals);
  for (const auto& [field, in_queue] : slices_.collections) {
    add_collection(in_queue, queue, field.in<Collection*>(totals));
    if (field.in<Collection*>(item) == nullptr)
      std::swap(field.in<Collection*>(item), field.in<Collection*>(totals));
    add_collection(field, item, field.in<Collection*>(totals));
  }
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
    const std::byte* const own = ring.at(item_, number) + slices_.item_totals;
    if (slices_.totals.owns_memory()) {
      slices_.totals.release(suffix, meter_);
      slices_.totals.create(suffix, nullptr, meter_);
      merge(suffix, own);
    } else {
      std::copy_n(own, slices_.totals.size(), suffix);
    }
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
  int64_t head = ring.head;
  while (head < ring.tail && slices_.item_start.in(ring.at(item_, head)) < start) ++head;
  if (head == ring.head) return;
  for (const auto& [field, in_queue] : slices_.collections) {
    const auto of_slice = [&](int64_t number) {
      return field.in<Collection*>(ring.at(item_, number) + slices_.item_totals);
    };
    Collection*& all = in_queue.in<Collection*>(queue);
    if (field.collection->kind == state::CollectionKind::Sketch) {
      // Nothing can be taken out of it, but its slices are quick to merge.
      delete std::exchange(all, nullptr);
      for (int64_t number = head; number < ring.tail; ++number)
        add_collection(in_queue, queue, of_slice(number));
      continue;
    }
    for (int64_t number = ring.head; number < head; ++number) {
      if (const Collection* values = of_slice(number))
        downcast<ValueCollection>(*all).remove_all(downcast<const ValueCollection>(*values));
    }
  }
  while (ring.head < head) ring.pop(item_, meter_);
  if (ring.head > slices_.split.in(queue)) restack(queue);
}

// But for its collections.
void SlicedWindows::add_queue(std::byte* record, std::byte* queue) {
  const Ring& ring = items(queue);
  if (ring.head < slices_.split.in(queue)) {
    merge(record + entries_.totals, ring.at(item_, ring.head) + slices_.item_suffix);
  }
  merge(record + entries_.totals, queue + slices_.back);
  note_rows(record);
}

void SlicedWindows::add_queue(KeyTable& window, std::byte* queue) {
  if (items(queue).empty()) return;
  std::byte* const record = entry_in(window, queue, slices_.queue_serial.in(queue));
  add_queue(record, queue);
  for (const auto& [field, in_queue] : slices_.collections) {
    add_collection(field, record + entries_.totals, in_queue.in<Collection*>(queue));
  }
}

void SlicedWindows::fire(std::span<const Ref> queues, Bounds window) {
  for (const Ref ref : queues) {
    std::byte* const queue = queues_.at(ref);
    if (items(queue).empty()) continue;
    std::byte* const record = firing_.at(firing_.create(queue));
    entries_.serial.in(record) = slices_.queue_serial.in(queue);
    add_queue(record, queue);
    for (const auto& [field, in_queue] : slices_.collections) {
      if (Collection* const values = in_queue.in<Collection*>(queue)) {
        field.in<Collection*>(record + entries_.totals) =
            new LentCollection(*field.collection, meter_, *values);
      }
    }
  }
  close_all(firing_, window);
  firing_.clear();
}

void SlicedWindows::finish() {
  AlignedWindows::finish();
  queues_.shrink();
  firing_.shrink();
  primed_.shrink();
}

void SlicedWindows::count_usage(StageUsage& usage) const {
  AlignedWindows::count_usage(usage);
  usage.keys += queues_.size();
  for (const auto& [bounds, table] : open_) usage.keys += table->size();
  usage.timers += next_ ? 1 : 0;
  usage.bytes += open_.size() * sizeof(KeyTable);
}

void SlicedWindows::save_state(snapshot::Writer& writer) const {
  AlignedWindows::save_state(writer);
  writer.begin_section("queues", slices_.queue);
  std::vector<Ref> order = order_;
  sort_queues(order);
  writer.write(snapshot::Records::of(queues_, order, &slices_.queue_serial));
  writer.begin_section("slices", slices_.slice);
  for (const auto& [bounds, slice] : open_)
    writer.write(snapshot::Records::of(*slice, slice->live_in_order(slices_.slice_serial),
                                       &slices_.slice_serial));
}

void SlicedWindows::restore_state(const snapshot::Reader& reader) {
  restore_windows(reader);
  const snapshot::Table* current = nullptr;
  int64_t first = 0;
  const auto load = [&](KeyTable& table, const state::Field& serial,
                        const snapshot::Reader::Record& saved) {
    if (std::exchange(current, &saved.table) != &saved.table) first = first_ordinal(reader);
    const Ref ref = table.create();
    saved.load(table.at(ref));
    serial.in(table.at(ref)) = note_ordinal(first + saved.ordinal);
    table.link(ref);
    return ref;
  };
  reader.read("queues", slices_.queue, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const queue =
        queues_.at(order_.emplace_back(load(queues_, slices_.queue_serial, saved)));
    const Ring& ring = slices_.items.in<Ring>(queue);
    const int64_t split = slices_.split.in(queue);
    snapshot::expect(ring.head <= split && split <= ring.tail);
    if (split == ring.tail) close_gaps(queue + slices_.back);
    sum_suffixes(queue);
    for (int64_t number = ring.head; number < ring.tail; ++number) {
      for (const auto& [field, in_queue] : slices_.collections) {
        add_collection(in_queue, queue,
                       field.in<Collection*>(ring.at(item_, number) + slices_.item_totals));
      }
    }
  });
  reader.read("slices", slices_.slice, meter_, [&](const snapshot::Reader::Record& saved) {
    const Bounds bounds{reader.conversion.time(saved.table.end),
                        reader.conversion.time(saved.table.start)};
    load(open_slice(bounds), slices_.slice_serial, saved);
  });
  expect_next(order_.empty() ? Bounds() : windows_.grid.first_ending_after(cursor_.watermark + 1));
}

std::unique_ptr<Operator> SlicedSpec::start(Environment& environment) const {
  return std::make_unique<SlicedWindows>(environment, *this);
}

}  // namespace flowjit::operators
