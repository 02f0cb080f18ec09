#include "runtime/operators/keyed_entries.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {

using state::Ref;

KeyedEntries::KeyedEntries(Environment& environment, const KeyedSpec& spec, Cursor& cursor)
    : Triggered(environment, spec, cursor, /*is_global=*/true),
      table_(spec.entry, meter_),
      keyed_(spec),
      lifetime_(spec.lifetime) {
  cursor_.table = &table_;
  if (spec.by_key) forgotten_.emplace(*spec.by_key, meter_);
}

void KeyedEntries::free(Ref ref) {
  const std::byte* const entry = table_.at(ref);
  if (forgotten_ && cursor_.watermark != kAfterAll) {
    forgotten_->note(entry,
                     std::max(entries_.latest.in(entry) + lifetime_.value_or(0),
                              entries_.horizon.exists() ? entries_.horizon.in(entry) : kBeforeAll));
  }
  table_.erase(ref);
}

void KeyedEntries::schedule(Ref ref) {
  if (!lifetime_) return;
  if (keyed_.is_swept) {
    next_sweep_ = std::min(next_sweep_, expiry(ref));
  } else {
    expiries_.push({expiry(ref), entries_.serial.in(table_.at(ref)), ref});
  }
  wake_by(expiry(ref));
}

// A key is seen only a few times for each of its rows.
void KeyedEntries::sweep(int64_t now) {
  constexpr int64_t kSweepsInALifetime = 8;
  const int64_t soonest = saturated(Int128{now} + *lifetime_ / kSweepsInALifetime);
  // A key's next row may be behind the watermark, and still need those before it.
  const int64_t margin = forgotten_ ? std::max(forgotten_->margin(), *lifetime_ / 2) : 0;
  next_sweep_ = soonest;
  if (forgotten_ && table_.size() <= ForgottenKeys::kRemembered) return;
  int64_t earliest = kAfterAll;
  for (const Ref ref : table_.live()) {
    const int64_t due = saturated(Int128{expiry(ref)} + margin);
    if (due <= now && lets_go(table_.at(ref))) {
      free(ref);
    } else {
      earliest = std::min(earliest, due);
    }
  }
  next_sweep_ = std::max(earliest, soonest);
}

std::byte* KeyedEntries::insert(const std::byte* key, int64_t time) {
  if (forgotten_ && forgotten_->is_late(key, time, cursor_.watermark)) return nullptr;
  const Ref ref = table_.insert(key);
  if (entries_.serial.exists()) {
    // Only windows number their rows.
    entries_.serial.in(table_.at(ref)) = last_serial_ =
        std::max(last_serial_ + 1, cursor_.arrivals);
  }
  if (entries_.latest.exists()) entries_.latest.in(table_.at(ref)) = time;
  schedule(ref);
  return table_.at(ref);
}

void KeyedEntries::forget(std::byte* record, int64_t time) {
  state::RecordPool spare(entries_.entry, meter_);
  std::byte* const fresh = spare.at(spare.create(record));
  entries_.serial.in(fresh) = entries_.serial.in(record);
  entries_.latest.in(fresh) = time;
  std::swap_ranges(record, record + entries_.entry.size(), fresh);
}

void KeyedEntries::run_window_due(int64_t now) {
  if (keyed_.is_swept) return sweep(cursor_.watermark);
  const Ref ref = expiries_.pop().ref;
  if (expiry(ref) > now) {
    schedule(ref);
    return;
  }
  if (!lets_go(table_.at(ref))) return;
  stamp({now, Firing::Kind::Expiry});
  close({&table_, ref}, now);
  free(ref);
}

void KeyedEntries::finish() {
  if (entries_.close) {
    const int64_t now = greatest_time();
    stamp({kAfterAll, Firing::Kind::Expiry});
    table_.for_each([&](Ref ref) { close({&table_, ref}, now); });
  }
  table_.shrink();
  if (forgotten_) forgotten_->shrink();
}

void KeyedEntries::count_usage(StageUsage& usage) const {
  usage.keys = table_.size();
  usage.timers = expiries_.size() + (next_sweep_ != kAfterAll ? 1 : 0);
  usage.bytes += expiries_.bytes();
  count_timers(usage);
}

void KeyedEntries::save_state(snapshot::Writer& writer) const {
  begin_entries(writer);
  save_entries(table_, writer);
  if (forgotten_) forgotten_->save(writer);
}

void KeyedEntries::restore_state(const snapshot::Reader& reader) {
  if (forgotten_) forgotten_->restore(reader, cursor_.watermark);
  const snapshot::Section* const saved = reader.part.section("entries");
  const bool has_frames = saved != nullptr && snapshot::find(saved->shape, "rows") != nullptr;
  restore_entries(
      reader, [&](Bounds /*window*/) -> state::KeyTable& { return table_; },
      [&](Owner owner) {
        std::byte* const record = table_.at(owner.ref);
        table_.link(owner.ref);
        if (keyed_.frame) restore_frame(record, has_frames);
        schedule_restored(owner.ref);
      });
}

void KeyedEntries::schedule_restored(Ref ref) {
  if (!entries_.latest.exists()) return;
  // A key whose last row is not known counts as just seen.
  int64_t& latest = entries_.latest.in(table_.at(ref));
  if (latest == kBeforeAll) latest = std::max(greatest_time(), kBeforeAll + 1);
  if (entries_.serial.exists()) last_serial_ = entries_.serial.in(table_.at(ref));
  if (entries_.horizon.exists() && entries_.horizon.in(table_.at(ref)) == kBeforeAll) {
    entries_.horizon.in(table_.at(ref)) =
        std::max(latest, saturated(Int128{cursor_.watermark} + 1));
  }
  if (needs_expiry(table_.at(ref))) schedule(ref);
}

void KeyedEntries::restore_frame(std::byte* record, bool is_saved) {
  const FrameFields& frame = *keyed_.frame;
  auto& ring = frame.ring.in<state::Ring>(record);
  // A stage that had only `previous` kept no rows, so the frame is filled with unknown ones.
  while (!is_saved && ring.tail < (frame.is_span ? 1 : frame.size)) {
    std::byte* const item = ring.push(*frame.ring.items, meter_);
    if (frame.time.exists()) frame.time.in(item) = greatest_time();
    for (const state::Field& gap : entries_.gaps) gap.in<uint8_t>(item + frame.item_totals) = 1;
  }
  const int64_t split = frame.split.in(record);
  const int64_t admitted = frame.admitted.exists() ? frame.admitted.in(record) : ring.tail;
  snapshot::expect(ring.head <= split && split <= admitted && admitted <= ring.tail);
  if (split == admitted) close_gaps(record + entries_.totals);
}

std::unique_ptr<Operator> KeyedSpec::start(Environment& environment) const {
  return std::make_unique<KeyedEntries>(environment, *this);
}

}  // namespace flowjit::operators
