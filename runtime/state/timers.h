#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "runtime/state/key_table.h"

namespace flowjit::state {

// The timers that triggers set, on one clock. Those of the same time run in the order they were
// set.
class Timers {
 public:
  // One key's window.
  struct Owner {
    KeyTable* table;
    Ref ref;

    friend auto operator<=>(const Owner&, const Owner&) = default;
  };
  struct Due {
    Owner owner;
    int64_t time;
    int64_t parts;  // A bit for each part of `a or b` that set it.
  };

  size_t size() const { return by_time_.size(); }
  size_t bytes() const;
  // kAfterAll if there is none.
  int64_t next_time() const { return by_time_.empty() ? kAfterAll : by_time_.begin()->first.first; }

  void set(Owner owner, int64_t time, int64_t part);
  void cancel(Owner owner, int64_t time, int64_t part);
  void cancel_all(Owner owner);
  Due pop();

  // Calls `visit(time, serial, parts)`.
  template <typename Visit>
  void for_each(Owner owner, Visit visit) const {
    auto timer = by_owner_.lower_bound({owner, kBeforeAll});
    for (; timer != by_owner_.end() && timer->first.first == owner; ++timer) {
      visit(timer->first.second, timer->second.serial, timer->second.parts);
    }
  }
  // False if it repeats a timer or a serial.
  bool restore(Owner owner, int64_t time, int64_t serial, int64_t parts);

 private:
  struct Timer {
    int64_t serial;
    int64_t parts;
  };
  using ByOwner = std::map<std::pair<Owner, int64_t>, Timer>;

  ByOwner::iterator erase(ByOwner::iterator timer);

  ByOwner by_owner_;
  std::map<std::pair<int64_t, int64_t>, ByOwner::iterator> by_time_;  // Then by serial.
  int64_t last_serial_ = 0;
};

}  // namespace flowjit::state
