#include "runtime/operators/asof_join.h"

#include <algorithm>

namespace flowjit::operators {
namespace {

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

std::byte* AsofJoin::hold(size_t side, int64_t time) {
  wake_by((side == 0 ? time : ripe_at(time)) + left_wait_);
  if (side == 0 && time < cursor_.first_held) {
    own().early_deadline = std::min(own().early_deadline, early_deadline(time));
    environment_.context->replica.due_position = 0;
  }
  return push(side, time);
}

int64_t AsofJoin::next_due() const {
  const int64_t first = std::min(cursor_.first_held, next_ripe());
  return first == kAfterAll ? first : first + left_wait_;
}

void AsofJoin::run_due(int64_t now) {
  admit_right_rows(now - left_wait_);
  while (cursor_.first_held == now - left_wait_) give_left_row();
}

bool AsofJoin::is_past(int64_t time) const {
  return is_left_in_turn(time) && Int128{time} - join_.least_distance <= right_progress();
}

int64_t AsofJoin::early_deadline(int64_t time) const {
  if (time == kAfterAll) return time;
  return short_of_the_end(Int128{time} - (is_left_in_turn(time)
                                              ? join_.least_distance
                                              : std::max<int64_t>(join_.least_distance, 1)));
}

bool AsofJoin::prepare_answer(int64_t time) {
  if (!is_past(time)) return false;
  // A join that did not answer early when it was saved may hold rows that both sides are past.
  if (cursor_.first_held <= time) answer_early();
  admit_right_rows(time);
  cursor_.deadline = next_due();
  return true;
}

void AsofJoin::answer_early() {
  while (cursor_.first_held != kAfterAll && is_past(cursor_.first_held)) {
    admit_right_rows(cursor_.first_held);
    give_left_row();
  }
  cursor_.deadline = next_due();
  own().early_deadline = early_deadline(cursor_.first_held);
}

void AsofJoin::give_left_row() {
  waiting_[0].pop([&](std::byte* row, int64_t time) {
    if (spec_.is_stamped) stamp({time}, join_.waiting[0].ordinal.in(row));
    run(join_.waiting[0].release, row, time);
  });
  note_first_rows();
}

void AsofJoin::move_reach(int64_t now) {
  if (!join_.tolerance) return;
  oldest_useful_ = std::max(oldest_useful_, short_of_the_end(Int128{now} - *join_.tolerance));
}

void AsofJoin::note_admission(int64_t now) {
  move_reach(now);
  forget_old_keys(oldest_useful_);
}

// No left row before `now` is still to be given.
void AsofJoin::admit_right_rows(int64_t now) {
  move_reach(now);
  while (next_ripe() <= now) {
    admit_first_right_row();
    if (join_.tolerance) forget_old_keys(oldest_useful_);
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

std::unique_ptr<Operator> AsofSpec::start(Environment& environment) const {
  return std::make_unique<AsofJoin>(environment, *this);
}

}  // namespace flowjit::operators
