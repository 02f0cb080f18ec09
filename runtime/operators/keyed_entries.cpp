#include "runtime/operators/keyed_entries.h"

#include <algorithm>

namespace flowjit::operators {

using state::Ref;

KeyedEntries::KeyedEntries(Environment& environment, size_t index, const KeyedSpec& spec)
    : TriggeredStage(environment, index, spec.entry, /*is_global=*/true),
      lifetime_(spec.lifetime),
      table_(spec.entry.layout, meter_) {
  cursor_.table = &table_;
}

void KeyedEntries::schedule(Ref ref) {
  expiries_.push({expiry(ref), entry_.serial.in(table_.at(ref)), ref});
  wake_by(expiry(ref));
}

std::byte* KeyedEntries::insert(const std::byte* key, int64_t time) {
  const Ref ref = table_.insert(key);
  if (lifetime_) {
    entry_.serial.in(table_.at(ref)) = ++last_serial_;
    entry_.latest.in(table_.at(ref)) = time;
    schedule(ref);
  }
  return table_.at(ref);
}

void KeyedEntries::forget(std::byte* record, int64_t time) {
  state::RecordPool spare(entry_.layout, meter_);
  std::byte* const fresh = spare.at(spare.create(record));
  entry_.serial.in(fresh) = entry_.serial.in(record);
  entry_.latest.in(fresh) = time;
  std::swap_ranges(record, record + entry_.layout.size(), fresh);
}

void KeyedEntries::run_window_due(int64_t now) {
  const Ref ref = expiries_.pop().ref;
  if (expiry(ref) > now) {
    schedule(ref);
    return;
  }
  close({&table_, ref}, now);
  table_.erase(ref);
}

void KeyedEntries::finish() {
  if (has(Hook::Close)) {
    const int64_t now = greatest_time();
    table_.for_each([&](Ref ref) { close({&table_, ref}, now); });
  }
  table_.shrink();
}

void KeyedEntries::count_usage(StageUsage& usage) const {
  usage.keys = table_.size();
  usage.timers = expiries_.size();
  usage.bytes += expiries_.bytes();
  count_timers(usage);
}

void KeyedEntries::save_state(state::SnapshotWriter& writer) const {
  entry_.layout.save_shape(writer);
  writer.count(table_.size());
  for (const Ref ref : table_.live_in_order(entry_.serial)) save_entry(table_, ref, writer);
}

void KeyedEntries::restore_state(state::SnapshotReader& reader) {
  entry_.layout.check_shape(reader);
  for (size_t left = reader.count(); left > 0; --left) {
    const Ref ref = load_entry(table_, reader);
    table_.link(ref);
    if (!lifetime_) continue;
    last_serial_ = entry_.serial.in(table_.at(ref));
    schedule(ref);
  }
}

}  // namespace flowjit::operators
