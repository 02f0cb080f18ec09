#include "runtime/state/timers.h"

#include <algorithm>
#include <iterator>

#include "runtime/state/snapshot_bytes.h"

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
  const auto timer = by_time_.begin()->second;
  const Due due{timer->first.first, timer->first.second, timer->second.parts};
  by_time_.erase(by_time_.begin());
  by_owner_.erase(timer);
  return due;
}

void Timers::save(Owner owner, SnapshotWriter& writer) const {
  const auto first = by_owner_.lower_bound({owner, kBeforeAll});
  const auto last = by_owner_.upper_bound({owner, kAfterAll});
  writer.word(std::distance(first, last));
  for (auto timer = first; timer != last; ++timer) {
    writer.word(timer->first.second);
    writer.word(timer->second.serial);
    writer.word(timer->second.parts);
  }
}

void Timers::load(Owner owner, SnapshotReader& reader) {
  for (size_t left = reader.count(); left > 0; --left) {
    const int64_t time = reader.word();
    const Timer timer{reader.word(), reader.word()};
    const auto [place, added] = by_owner_.try_emplace({owner, time}, timer);
    SnapshotReader::require(added && by_time_.try_emplace({time, timer.serial}, place).second);
    last_serial_ = std::max(last_serial_, timer.serial);
  }
}

}  // namespace flowjit::state
