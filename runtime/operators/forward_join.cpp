#include "runtime/operators/forward_join.h"

#include <algorithm>

namespace flowjit::operators {

std::byte* ForwardJoin::hold(size_t side, int64_t time) {
  if (side == 1) own().early_deadline = std::min(own().early_deadline, time - 1);
  return push(side, time);
}

// Gives how far a side must come for the first row that is left.
int64_t ForwardJoin::give_settled_rows() {
  while (cursor_.first_held != kAfterAll) {
    if (!is_left_in_turn(cursor_.first_held)) return cursor_.first_held - 1;
    run(join_.waiting[0].release, waiting_[0].front(), cursor_.first_held);
    if (search().needs != kBeforeAll) return search().needs;
    waiting_[0].pop([](std::byte* /*row*/, int64_t /*time*/) {});
    cursor_.first_held = waiting_[0].next_time();
    search().tried = 0;
  }
  return kAfterAll;
}

void ForwardJoin::answer_early() {
  while (own().first_right != kAfterAll && own().first_right - 1 <= right_progress())
    admit_first_right_row();
  const int64_t needed = give_settled_rows();
  cursor_.deadline = own().early_deadline =
      own().first_right == kAfterAll ? needed : std::min(needed, own().first_right - 1);
  if (std::min(cursor_.watermark, cursor_.first_held - (cursor_.first_held != kAfterAll ? 1 : 0)) >
      cursor_.passed)
    run(forward_.pass_watermark);
}

int64_t ForwardJoin::oldest_useful(int64_t now) const {
  if (!forward_.looks_back) return now;
  return join_.tolerance ? saturated(Int128{now} - *join_.tolerance) : kBeforeAll;
}

void ForwardJoin::note_admission(int64_t now) {
  if (forward_.looks_back && !join_.tolerance) return;
  forget_old_keys(oldest_useful(now));
}

void ForwardJoin::trim(std::byte* entry, int64_t now) {
  auto& ring = join_.history.in<state::Ring>(entry);
  const state::Layout& item = *join_.history.items;
  const auto time_at = [&](int64_t number) { return join_.history_time.in(ring.at(item, number)); };
  const int64_t oldest = oldest_useful(now);
  const int64_t ripe = forward_.looks_back && !forward_.tries_earlier_rows
                           ? saturated(Int128{now} - join_.least_distance)
                           : kBeforeAll;
  while (!ring.empty() && (time_at(ring.head) < oldest ||
                           (ring.head + 1 < ring.tail && time_at(ring.head + 1) <= ripe))) {
    ring.pop(item, meter_);
  }
  // So that the next call is many rows off.
  if (2 * (ring.tail - ring.head) >= ring.capacity) ring.grow(item, meter_);
}

std::unique_ptr<Operator> ForwardSpec::start(Environment& environment) const {
  return std::make_unique<ForwardJoin>(environment, *this);
}

}  // namespace flowjit::operators
