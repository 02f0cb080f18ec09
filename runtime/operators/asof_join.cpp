#include "runtime/operators/asof_join.h"

#include <algorithm>

#include "runtime/operators/reorder.h"

namespace flowjit::operators {
namespace {

constexpr size_t kLeastRowsPerSweep = 64;

int64_t short_of_the_end(Int128 time) {
  return static_cast<int64_t>(std::clamp<Int128>(time, kBeforeAll, kAfterAll - 1));
}

}  // namespace

int64_t AsofJoin::delayed(int64_t time) const {
  Int128 distance = join_.least_distance;
  if (join_.least_units != 0) {
    const Int128 nanos =
        Int128{join_.least_units} * environment_.cursor<TimeCursor>(join_.unit_source).epoch_nanos;
    const Int128 tick = environment_.spec.zone.precision().to_nanos(1);
    distance = std::max(distance, (nanos + tick - 1) / tick);
  }
  return short_of_the_end(time + distance);
}

void AsofJoin::run_due(int64_t now) {
  admit_right_rows(now);
  while (waiting_[0].next_time() == now) give_left_row();
}

// Another left row of this time may yet come, but it would go after this one.
bool AsofJoin::is_past(int64_t time) const {
  return (join_.left_is_ordered || time - 1 <= own().sides[0]) &&
         Int128{time} - join_.least_distance <= std::max(own().sides[1], own().coming);
}

int64_t AsofJoin::early_deadline(int64_t time) const {
  if (time == kAfterAll) return time;
  return short_of_the_end(Int128{time} - std::max<int64_t>(join_.least_distance, 1));
}

bool AsofJoin::prepare_answer(int64_t time) {
  if (!is_past(time)) return false;
  // A join that did not answer early when it was saved may hold rows that both sides are past.
  if (waiting_[0].next_time() <= time) answer_early();
  admit_right_rows(time);
  cursor_.deadline = next_due();
  return true;
}

void AsofJoin::answer_early() {
  while (waiting_[0].next_time() != kAfterAll && is_past(waiting_[0].next_time())) {
    admit_right_rows(waiting_[0].next_time());
    give_left_row();
  }
  cursor_.deadline = next_due();
  own().early_deadline = early_deadline(waiting_[0].next_time());
}

void AsofJoin::give_left_row() {
  waiting_[0].pop([&](std::byte* row, int64_t time) {
    if (spec_.is_stamped) stamp({time}, join_.waiting[0].ordinal.in(row));
    run(join_.waiting[0].release, row, time);
  });
}

void AsofJoin::move_reach(int64_t now) {
  if (!join_.tolerance) return;
  oldest_useful_ = std::max(oldest_useful_, short_of_the_end(Int128{now} - *join_.tolerance));
}

void AsofJoin::note_admission(int64_t now) {
  move_reach(now);
  forget_old_keys();
}

// No left row before `now` is still to be given.
void AsofJoin::admit_right_rows(int64_t now) {
  move_reach(now);
  while (next_ripe() <= now) {
    waiting_[1].pop(
        [&](std::byte* row, int64_t time) { run(join_.waiting[1].release, row, time); });
    if (join_.tolerance) forget_old_keys();
  }
}

// A sweep for every so many rows costs less than a timer for each key.
void AsofJoin::forget_old_keys() {
  most_keys_ = std::max(most_keys_, latest_.size());
  if (++rows_since_sweep_ < std::max(kLeastRowsPerSweep, most_keys_ / 2)) return;
  rows_since_sweep_ = 0;
  for (const state::Ref ref : latest_.live()) {
    if (join_.latest_time.in(latest_.at(ref)) < oldest_useful_) latest_.erase(ref);
  }
}

std::byte* AsofJoin::add_to_history(std::byte* entry, int64_t time) {
  auto& ring = join_.history.in<state::Ring>(entry);
  const state::Layout& item = *join_.history.items;
  const auto time_at = [&](int64_t number) { return join_.history_time.in(ring.at(item, number)); };
  while (!ring.empty() && time_at(ring.head) < oldest_useful_) ring.pop(item, meter_);
  std::byte* row = ring.push(item, meter_);
  join_.history_time.in(row) = time;
  // Only a late row has to move.
  for (int64_t before = ring.tail - 2; before >= ring.head && time_at(before) > time; --before) {
    std::swap_ranges(row, row + item.size(), ring.at(item, before));
    row = ring.at(item, before);
  }
  return row;
}

void AsofJoin::finish() {
  latest_.shrink();
  for (state::RowQueue& rows : waiting_) rows.shrink();
}

void AsofJoin::count_usage(StageUsage& usage) const {
  usage.keys = latest_.size() + waiting_[0].size() + waiting_[1].size();
  usage.bytes += waiting_[0].index_bytes() + waiting_[1].index_bytes();
}

void AsofJoin::save_state(snapshot::Writer& writer) const {
  save_sides(writer);
  writer.part().numbers["coming watermark"] = {own().coming};
  save_queue("left rows", join_.waiting[0], waiting_[0], writer);
  save_queue("right rows", join_.waiting[1], waiting_[1], writer);
  writer.begin_section("entries", join_.latest);
  writer.write(snapshot::Records::of(latest_, latest_.live()));
}

void AsofJoin::restore_state(const snapshot::Reader& reader) {
  restore_sides(reader);
  own().coming = reader.watermark("coming watermark");
  note_ordinal(restore_queue("left rows", join_.waiting[0], waiting_[0], reader, meter_));
  note_ordinal(restore_queue("right rows", join_.waiting[1], waiting_[1], reader, meter_));
  reader.read("entries", join_.latest, meter_, [&](const snapshot::Reader::Record& saved) {
    const state::Ref ref = latest_.create();
    saved.load(latest_.at(ref));
    latest_.link(ref);
  });
}

std::unique_ptr<Operator> AsofSpec::start(Environment& environment) const {
  return std::make_unique<AsofJoin>(environment, *this);
}

}  // namespace flowjit::operators
