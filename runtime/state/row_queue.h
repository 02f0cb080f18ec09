#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/state/due_queue.h"
#include "runtime/state/record_pool.h"
#include "runtime/state/ring.h"

namespace flowjit::state {

// Rows that wait, and leave by time and then by arrival. Those that come in order pass through a
// ring, and only stragglers are sorted. Of equal times, the ring's came first.
class RowQueue {
 public:
  RowQueue(const Layout& row, const Field& time, Meter& meter)
      : meter_(meter), item_(row), time_(time), stragglers_(row, meter) {}
  ~RowQueue() { shrink(); }

  size_t size() const { return ordered_.tail - ordered_.head + stragglers_.size(); }
  size_t index_bytes() const { return order_.bytes(); }
  // kAfterAll if it is empty.
  int64_t next_time() const { return std::min(next_ordered_, next_straggler_); }

  // Returns the record for the caller to fill in full.
  std::byte* push(int64_t time) {
    if (time < last_ordered_) return push_straggler(time);
    if (ordered_.tail - ordered_.head == ordered_.capacity) ordered_.grow(item_, meter_);
    std::byte* const item = ordered_.at(item_, ordered_.tail++);
    time_.in(item) = last_ordered_ = time;
    next_ordered_ = std::min(next_ordered_, time);
    return item;
  }

  std::byte* front() const {
    return next_straggler_ < next_ordered_ ? stragglers_.at(order_.next().ref)
                                           : ordered_.at(item_, ordered_.head);
  }

  // Calls `take(record, time)` on the first row.
  template <typename Take>
  void pop(Take take) {
    assert(size() != 0);
    if (next_straggler_ < next_ordered_) {
      const DueQueue::Item item = order_.pop();
      take(stragglers_.at(item.ref), item.time);
      stragglers_.free(item.ref);
      next_straggler_ = order_.next_time();
      return;
    }
    take(ordered_.at(item_, ordered_.head), next_ordered_);
    ordered_.pop(item_, meter_);
    next_ordered_ = ordered_.empty() ? kAfterAll : time_.in(ordered_.at(item_, ordered_.head));
  }

  void shrink();
  // All the rows, in the order in which they will leave.
  std::vector<const std::byte*> rows() const;

 private:
  std::byte* push_straggler(int64_t time);

  Meter& meter_;
  const Layout& item_;
  const Field& time_;
  Ring ordered_{};
  int64_t last_ordered_ = kBeforeAll;
  int64_t next_ordered_ = kAfterAll;

  RecordPool stragglers_;
  DueQueue order_;
  int64_t next_straggler_ = kAfterAll;
  int64_t arrivals_ = 0;
};

}  // namespace flowjit::state
