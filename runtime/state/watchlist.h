#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/state/due_queue.h"

namespace flowjit::state {

// Records whose deadline keeps moving later, by about `span` each time. Looking over them all a few
// times in each span costs less than sorting them by deadlines that will not hold. Every deadline
// here is at or after the next sweep and within a span of it, so one that stands still is seen only
// a few times.
class Watchlist {
 public:
  using Item = DueQueue::Item;

  explicit Watchlist(int64_t span) : span_(span), step_(span / kSweepsInASpan) {}

  size_t bytes() const { return items_.size() * sizeof(Item); }
  int64_t next_sweep() const { return items_.empty() ? kAfterAll : next_sweep_; }

  // False if the item is due too soon or too late to be kept here.
  bool add(Item item) {
    if (items_.empty()) next_sweep_ = item.time - step_;
    if (step_ == 0 || !is_near(item.time)) return false;
    items_.push_back(item);
    return true;
  }

  // Calls `release(item, deadline)` for each item that it no longer keeps.
  template <typename DeadlineOf, typename Release>
  void sweep(DeadlineOf deadline_of, Release release) {
    next_sweep_ += step_;
    for (size_t at = items_.size(); at-- > 0;) {
      const int64_t deadline = std::max(items_[at].time, deadline_of(items_[at].ref));
      if (is_near(deadline)) continue;
      release(items_[at], deadline);
      items_[at] = items_.back();
      items_.pop_back();
    }
  }

 private:
  static constexpr int64_t kSweepsInASpan = 4;

  bool is_near(int64_t deadline) const {
    return static_cast<uint64_t>(deadline - next_sweep_) <= static_cast<uint64_t>(span_);
  }

  int64_t span_;
  int64_t step_;
  int64_t next_sweep_ = 0;
  std::vector<Item> items_;
};

}  // namespace flowjit::state
