#include "runtime/state/timers.h"

#include <algorithm>

namespace flowjit::state {
namespace {

// An owner's newest timers are found by walking its list. Only the others need the hash table.
constexpr int kWalked = 4;

const Layout& timer_layout() {
  static const Layout kLayout = [] {
    Layout layout;
    layout.add_keys({Field::of("table", kInt), Field::of("ref", kInt), Field::of("time", kInt)});
    for (const char* name : {"serial", "parts", "neighbours", "is indexed"}) layout.add({name});
    return layout;
  }();
  return kLayout;
}

}  // namespace

Timers::Timers(const Field& first, Meter& meter) : first_(first), timers_(timer_layout(), meter) {
  assert(timer_layout().size() == sizeof(Timer));
}

Ref Timers::find(Owner owner, int64_t time) const {
  Ref ref = first_of(owner);
  for (int walked = 0; walked < kWalked; ++walked, ref = at(ref).next) {
    if (ref == 0 || at(ref).time == time) return ref;
  }
  if (ref == 0) return 0;
  const Timer key{owner.table, owner.ref, time};
  return timers_.find(reinterpret_cast<const std::byte*>(&key));
}

void Timers::add(Owner owner, Saved saved) {
  const Timer timer{owner.table, owner.ref, saved.time,      0, saved.serial,
                    saved.parts, 0,         first_of(owner), 0, ++uses_};
  const Ref ref = timers_.create();
  at(ref) = timer;
  if (timer.next != 0) at(timer.next).previous = ref;
  first_of(owner) = ref;
  Ref older = timer.next;
  for (int walked = 1; walked < kWalked && older != 0; ++walked) older = at(older).next;
  if (older != 0 && std::exchange(at(older).is_indexed, 1) == 0) timers_.link(older);
  by_time_.push({saved.time, saved.serial, ref, timer.use});
}

void Timers::erase(Ref ref) {
  const Timer timer = at(ref);
  (timer.previous != 0 ? at(timer.previous).next
                       : first_of({timer.table, static_cast<Ref>(timer.ref)})) = timer.next;
  if (timer.next != 0) at(timer.next).previous = timer.previous;
  timer.is_indexed != 0 ? timers_.erase(ref) : timers_.free(ref);
  const auto is_cancelled = [&](const DueQueue::Item& item) {
    return at(item.ref).table == nullptr || at(item.ref).use != item.use;
  };
  if (by_time_.size() > 2 * size() + 64) by_time_.erase_if(is_cancelled);
  while (by_time_.size() > size() && is_cancelled(by_time_.next())) by_time_.pop();
}

void Timers::set(Owner owner, int64_t time, int64_t serial, int64_t part) {
  if (const Ref ref = find(owner, time); ref != 0) {
    at(ref).parts |= part;
  } else {
    add(owner, {time, serial, part});
  }
}

void Timers::cancel(Owner owner, int64_t time, int64_t part) {
  const Ref ref = find(owner, time);
  if (ref == 0) return;
  at(ref).parts &= ~part;
  if (at(ref).parts == 0) erase(ref);
}

void Timers::cancel_all(Owner owner) {
  while (size() != 0 && first_of(owner) != 0) erase(first_of(owner));
}

std::span<const Timers::Due> Timers::pop() {
  popped_.clear();
  do {
    const Ref ref = by_time_.pop().ref;
    const Timer& timer = at(ref);
    popped_.push_back(
        {{timer.table, static_cast<Ref>(timer.ref)}, timer.time, timer.serial, timer.parts});
    erase(ref);
  } while (next_time() == popped_[0].time && by_time_.next().serial == popped_[0].serial);
  if (popped_.size() == 1) return popped_;
  std::ranges::sort(popped_, {}, [](const Due& due) {
    return std::pair(due.owner.table->end, due.owner.table->start);
  });
  return popped_;
}

std::vector<Timers::Saved> Timers::of(Owner owner) const {
  std::vector<Saved> saved;
  for (Ref ref = size() != 0 ? first_of(owner) : 0; ref != 0; ref = at(ref).next) {
    saved.push_back({at(ref).time, at(ref).serial, at(ref).parts});
  }
  std::ranges::sort(saved);
  return saved;
}

bool Timers::restore(Owner owner, Saved saved) {
  if (find(owner, saved.time) != 0) return false;
  add(owner, saved);
  return true;
}

}  // namespace flowjit::state
