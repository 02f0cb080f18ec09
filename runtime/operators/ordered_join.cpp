#include "runtime/operators/ordered_join.h"

#include <algorithm>

#include "runtime/operators/reorder.h"

namespace flowjit::operators {

OrderedJoin::OrderedJoin(Environment& environment, const AsofSpec& spec, AsofCursor& cursor)
    : TwoSided(environment, spec, cursor),
      join_(spec),
      waiting_{{{spec.waiting[0].row, spec.waiting[0].time, meter_},
                {spec.waiting[1].row, spec.waiting[1].time, meter_}}},
      table_(spec.entry, meter_) {
  cursor_.table = &table_;
}

void OrderedJoin::look_ahead(int64_t watermark) {
  own().coming = std::max(own().coming, watermark);
  if (watermark >= own().early_deadline) answer_early();
}

void OrderedJoin::admit_first_right_row() {
  waiting_[1].pop([&](std::byte* row, int64_t time) { run(join_.waiting[1].release, row, time); });
  note_first_rows();
}

// A sweep for every so many rows costs less than a timer for each key.
void OrderedJoin::forget_old_keys(int64_t oldest_useful) {
  constexpr size_t kLeastCallsPerSweep = 64;
  most_keys_ = std::max(most_keys_, table_.size());
  if (++calls_since_sweep_ < std::max(kLeastCallsPerSweep, most_keys_ / 2)) return;
  calls_since_sweep_ = 0;
  for (const state::Ref ref : table_.live()) {
    if (join_.latest.in(table_.at(ref)) < oldest_useful) table_.erase(ref);
  }
}

void OrderedJoin::finish() {
  table_.shrink();
  for (state::RowQueue& rows : waiting_) rows.shrink();
}

void OrderedJoin::count_usage(StageUsage& usage) const {
  usage.keys = table_.size() + waiting_[0].size() + waiting_[1].size();
  usage.bytes += waiting_[0].index_bytes() + waiting_[1].index_bytes();
}

void OrderedJoin::save_state(snapshot::Writer& writer) const {
  save_sides(writer);
  writer.part().numbers["coming watermark"] = {own().coming};
  save_queue("left rows", join_.waiting[0], waiting_[0], writer);
  save_queue("right rows", join_.waiting[1], waiting_[1], writer);
  writer.begin_section("entries", join_.entry);
  writer.write(snapshot::Records::of(table_, table_.live()));
}

void OrderedJoin::restore_state(const snapshot::Reader& reader) {
  restore_sides(reader);
  own().coming = reader.watermark("coming watermark");
  note_ordinal(restore_queue("left rows", join_.waiting[0], waiting_[0], reader, meter_));
  note_ordinal(restore_queue("right rows", join_.waiting[1], waiting_[1], reader, meter_));
  note_first_rows();
  reader.read("entries", join_.entry, meter_, [&](const snapshot::Reader::Record& saved) {
    const state::Ref ref = table_.create();
    std::byte* const entry = table_.at(ref);
    saved.load(entry);
    table_.link(ref);
    if (!join_.frame) return;
    const auto& ring = join_.frame->ring.in<state::Ring>(entry);
    const int64_t split = join_.frame->split.in(entry);
    snapshot::expect(ring.head <= split && split <= ring.tail);
    // Totals that hold no rows lack none.
    for (const state::Field& gap : join_.gaps)
      gap.in<uint8_t>(entry + join_.totals) &= split != ring.tail ? 1 : 0;
    if (join_.rebuild) run(join_.rebuild, entry);
  });
}

}  // namespace flowjit::operators
