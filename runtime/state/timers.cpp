#include "runtime/state/timers.h"

#include <algorithm>
#include <cassert>
#include <iterator>

namespace flowjit::state {

size_t Timers::bytes() const {
  constexpr size_t kTwoNodes = 144;
  return size() * kTwoNodes;
}

void Timers::set(Owner owner, int64_t time, int64_t part) {
  const auto [timer, added] = by_owner_.try_emplace({owner, time}, Timer{last_serial_ + 1, 0});
  timer->second.parts |= part;
  if (added) by_time_.emplace_hint(by_time_.end(), std::pair(time, ++last_serial_), timer);
}

Timers::ByOwner::iterator Timers::erase(ByOwner::iterator timer) {
  by_time_.erase({timer->first.second, timer->second.serial});
  return by_owner_.erase(timer);
}

void Timers::cancel(Owner owner, int64_t time, int64_t part) {
  const auto timer = by_owner_.find({owner, time});
  if (timer == by_owner_.end()) return;
  timer->second.parts &= ~part;
  if (timer->second.parts == 0) erase(timer);
}

void Timers::cancel_all(Owner owner) {
  auto timer = by_owner_.lower_bound({owner, kBeforeAll});
  while (timer != by_owner_.end() && timer->first.first == owner) timer = erase(timer);
}

Timers::Due Timers::pop() {
  assert(size() != 0);
  const auto timer = by_time_.begin()->second;
  const Due due{timer->first.first, timer->first.second, timer->second.parts};
  by_time_.erase(by_time_.begin());
  by_owner_.erase(timer);
  return due;
}

bool Timers::restore(Owner owner, int64_t time, int64_t serial, int64_t parts) {
  last_serial_ = std::max(last_serial_, serial);
  const auto [place, added] = by_owner_.try_emplace({owner, time}, Timer{serial, parts});
  return added && by_time_.try_emplace({time, serial}, place).second;
}

}  // namespace flowjit::state
