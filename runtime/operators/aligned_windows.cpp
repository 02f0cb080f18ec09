#include "runtime/operators/aligned_windows.h"
#include "base/downcast.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {

using state::KeyTable;
using state::Ref;

KeyTable& AlignedWindows::table_of(Bounds window) {
  if (const auto found = ahead_.find(window); found != ahead_.end()) return *found->second;
  const bool is_ahead = window.end - 1 > reached();
  wake_by(is_ahead ? window.end - 1 : closing_time(window));
  return open(is_ahead ? ahead_ : behind_, window, entries_.entry);
}

bool AlignedWindows::locate(int64_t time) {
  if (windows_.grid.kind == WindowGrid::Kind::Tumble) {
    const Bounds window = windows_.grid.first_ending_after(time);
    if (closing_time(window) <= cursor_.watermark) return false;
    aim(window, &table_of(window));
    return true;
  }
  own().width = 0;
  const Bounds same = windows_.grid.covering(time, covering_);
  current_.clear();
  for (const Bounds window : covering_) {
    if (closing_time(window) > cursor_.watermark) current_.push_back(&table_of(window));
  }
  if (current_.empty()) return false;
  aim(same, nullptr);
  own().tables = current_.data();
  own().table_count = static_cast<int64_t>(current_.size());
  return true;
}

int64_t AlignedWindows::next_window_due() const {
  return std::min(ahead_.empty() ? kAfterAll : ahead_.begin()->first.end - 1,
                  behind_.empty() ? kAfterAll : closing_time(behind_.begin()->first));
}

void AlignedWindows::run_window_due(int64_t now) {
  if (!behind_.empty() && closing_time(behind_.begin()->first) == now) {
    stamp({now, Firing::Kind::Expiry, behind_.begin()->first});
    close_first(behind_);
    return;
  }
  KeyTable& window = *ahead_.begin()->second;
  stamp({now, Firing::Kind::WindowEnd, ahead_.begin()->first});
  if (fill_) fill(window);
  if (entries_.lateness == 0) {
    close_first(ahead_);
    return;
  }
  const std::vector<Ref> sorted = disordered_entries(window);
  for (const Ref ref : sorted) reach_last({&window, ref});
  if (sorted.empty()) window.for_each([&](Ref ref) { reach_last({&window, ref}); });
  behind_.insert(ahead_.extract(ahead_.begin()));
}

std::vector<Ref> AlignedWindows::disordered_entries(const KeyTable& window) const {
  if (!inherits_serials_) return {};
  int64_t last = 0;
  bool is_sorted = true;
  window.for_each([&](Ref ref) {
    const int64_t serial = entries_.serial.in(window.at(ref));
    is_sorted &= std::exchange(last, serial) <= serial;
  });
  return is_sorted ? std::vector<Ref>() : window.live_in_order(entries_.serial);
}

std::byte* AlignedWindows::entry_in(KeyTable& window, const std::byte* key, int64_t serial) const {
  std::byte* const record = window.at(window.find_or_insert(key));
  if (entries_.serial.in(record) == 0) entries_.serial.in(record) = serial;
  return record;
}

void AlignedWindows::close_all(state::RecordPool& records, Bounds window) {
  if (environment_.spec.makes_text) {
    // The texts that a hook makes are freed only when it returns.
    records.for_each([&](Ref ref) { close(records.at(ref), window, closing_time(window)); });
  } else if (records.size() != 0) {
    close(records.at(state::kFirstRef), window, closing_time(window), records.size());
  }
}

void AlignedWindows::close_first(Tables& tables) {
  KeyTable& window = *tables.begin()->second;
  const Bounds bounds = tables.begin()->first;
  const std::vector<Ref> sorted = disordered_entries(window);
  for (const Ref ref : sorted) close(window.at(ref), bounds, closing_time(bounds));
  // No key ever leaves a window's table, so its records have no gaps.
  if (sorted.empty()) close_all(window, bounds);
  if (entries_.has_timers) window.for_each([&](Ref ref) { cancel_timers({&window, ref}); });
  discard_first(tables);
}

void AlignedWindows::fill(KeyTable& window) {
  const bool has_begun = window.start <= greatest_time();
  if (!has_begun && cursor_.watermark == kAfterAll) return;
  window.for_each([&](Ref ref) {
    std::byte* const record = window.at(ref);
    if (has_begun) {
      entries_.contents.in<Contents>(record) = Contents::Unreported;
      if (entries_.at_last.exists()) entries_.at_last.in<uint8_t>(record) = 1;
    }
    carry_fill(record, window.end - 1);
  });
}

void AlignedWindows::carry_fill(const std::byte* record, int64_t time) {
  const int64_t latest = entries_.latest.in(record);
  const Bounds next = windows_.grid.first_ending_after(time + 1);
  if (next.start - *fill_ >= latest) return;
  int64_t& carried =
      entries_.latest.in(entry_in(table_of(next), record, entries_.serial.in(record)));
  carried = std::max(carried, latest);
}

void AlignedWindows::count_usage(StageUsage& usage) const {
  for (const Tables* tables : {&ahead_, &behind_}) {
    for (const auto& [bounds, table] : *tables) usage.keys += table->size();
    usage.timers += tables->size();
    usage.bytes += tables->size() * sizeof(KeyTable);
  }
  count_timers(usage);
}

void AlignedWindows::save_state(snapshot::Writer& writer) const {
  begin_entries(writer);
  for (const Tables* tables : {&behind_, &ahead_}) {
    for (const auto& [bounds, table] : *tables) save_entries(*table, writer);
  }
}

void AlignedWindows::restore_windows(const snapshot::Reader& reader) {
  restore_entries(
      reader, [&](Bounds window) -> KeyTable& { return table_of(window); },
      [&](Owner owner) {
        owner.table->link(owner.ref);
        if (!fill_) return;
        int64_t& latest = entries_.latest.in(owner.table->at(owner.ref));
        if (latest == kBeforeAll) latest = owner.table->start;
      });
}

void AlignedWindows::restore_state(const snapshot::Reader& reader) {
  restore_windows(reader);
  if (!windows_.merge_totals) return;

  state::RecordPool queue(slices_.queue, meter_);
  reader.read("queues", slices_.queue, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const key = queue.at(queue.create());
    saved.load(key);
    const auto& ring = slices_.items.in<state::Ring>(key);
    for (int64_t number = ring.head; number < ring.tail; ++number) {
      const std::byte* const item = ring.at(*slices_.items.items, number);
      add_slice(key, slices_.item_start.in(item), item + slices_.item_totals);
    }
    queue.clear();
  });
  state::RecordPool slice(slices_.slice, meter_);
  reader.read("slices", slices_.slice, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const key = slice.at(slice.create());
    saved.load(key);
    add_slice(key, reader.conversion.time(saved.table.start), key + slices_.slice_totals);
    slice.clear();
  });
}

void AlignedWindows::add_slice(const std::byte* key, int64_t start, const std::byte* totals) {
  windows_.grid.covering(start, covering_);
  for (const Bounds window : covering_) {
    // A window that has been reached has all its rows in its entries.
    if (window.end - 1 <= cursor_.watermark) continue;
    std::byte* const record = entry_in(table_of(window), key, ++cursor_.arrivals);
    merge(record + entries_.totals, totals);
    for (const auto& [field, in_queue] : slices_.collections) {
      add_collection(field, record + entries_.totals, field.in<state::Collection*>(totals));
    }
    note_rows(record);
  }
}

void AlignedWindows::note_rows(std::byte* record) const {
  entries_.contents.in<Contents>(record) = Contents::Unreported;
  if (entries_.at_last.exists()) entries_.at_last.in<uint8_t>(record) |= windows_.timed_at_last;
}

void AlignedWindows::add_collection(const state::Field& field, std::byte* record,
                                    const state::Collection* source) {
  if (source == nullptr) return;
  auto& target =
      state::Collection::ensure(field.in<state::Collection*>(record), *field.collection, meter_);
  downcast<state::ValueCollection>(target).add_all(downcast<const state::ValueCollection>(*source));
}

std::unique_ptr<Operator> AlignedSpec::start(Environment& environment) const {
  return std::make_unique<AlignedWindows>(environment, *this);
}

}  // namespace flowjit::operators
