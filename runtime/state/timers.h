#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/state/due_queue.h"
#include "runtime/state/key_table.h"

namespace flowjit::state {

// The timers that triggers set, on one clock. Those of the same time run by their serials, and
// then by their windows.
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
    int64_t serial;
    int64_t parts;  // A bit for each part of `a or b` that set it.
  };

  // `first` is the field of an owner's record that starts the list of its timers.
  Timers(const Field& first, Meter& meter);

  size_t size() const { return timers_.size(); }
  size_t index_bytes() const { return by_time_.bytes(); }
  // kAfterAll if there is none.
  int64_t next_time() const { return by_time_.next_time(); }

  void set(Owner owner, int64_t time, int64_t serial, int64_t part);
  void cancel(Owner owner, int64_t time, int64_t part);
  void cancel_all(Owner owner);
  // The next timer, and those with the same time and serial. They last until the next call.
  std::span<const Due> pop();

  struct Saved {
    int64_t time;
    int64_t serial;
    int64_t parts;

    friend auto operator<=>(const Saved&, const Saved&) = default;
  };
  std::vector<Saved> of(Owner owner) const;  // By time.
  // False if it repeats a timer.
  bool restore(Owner owner, Saved saved);

 private:
  // As its layout has it.
  struct Timer {
    KeyTable* table;
    int64_t ref;
    int64_t time;
    int64_t no_nulls;
    int64_t serial;
    int64_t parts;
    Ref previous;
    Ref next;
    uint32_t is_indexed;
    uint32_t use;
  };

  Timer& at(Ref ref) const { return *reinterpret_cast<Timer*>(timers_.at(ref)); }
  Ref& first_of(Owner owner) const { return first_.in<Ref>(owner.table->at(owner.ref)); }
  Ref find(Owner owner, int64_t time) const;
  void add(Owner owner, Saved saved);
  void erase(Ref ref);

  const Field& first_;
  KeyTable timers_;
  DueQueue by_time_;  // It may have some that were cancelled, but not as its next.
  uint32_t uses_ = 0;
  std::vector<Due> popped_;
};

}  // namespace flowjit::state
