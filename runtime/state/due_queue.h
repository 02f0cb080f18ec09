#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <tuple>
#include <vector>

#include "base/type.h"
#include "runtime/state/record_pool.h"

namespace flowjit::state {

// Records by the time they are due, and then by serial. Streams are mostly in order, so most of
// them pass through a plain queue, and only stragglers pay for a heap.
class DueQueue {
 public:
  struct Item {
    int64_t time;
    int64_t serial;
    Ref ref;
    uint32_t use = 0;  // Tells apart records that have had the same place.

    friend bool operator>(const Item& a, const Item& b) {
      return std::tie(a.time, a.serial) > std::tie(b.time, b.serial);
    }
  };

  size_t size() const { return ordered_.size() + stragglers_.size(); }
  size_t bytes() const { return size() * sizeof(Item); }

  // kAfterAll if it is empty.
  int64_t next_time() const {
    return std::min(ordered_.empty() ? kAfterAll : ordered_.front().time,
                    stragglers_.empty() ? kAfterAll : stragglers_.front().time);
  }

  [[gnu::always_inline]] void push(Item item) {
    if (ordered_.empty() || !(ordered_.back() > item)) {
      ordered_.push_back(item);
    } else {
      stragglers_.push_back(item);
      std::ranges::push_heap(stragglers_, std::greater{});
    }
  }

  const Item& next() const { return is_next_ordered() ? ordered_.front() : stragglers_.front(); }

  // One that is about so many from the next, or null.
  const Item* peek(size_t distance) const {
    return distance < ordered_.size() ? &ordered_[distance] : nullptr;
  }

  template <typename Test>
  void erase_if(Test test) {
    std::erase_if(ordered_, test);
    std::erase_if(stragglers_, test);
    std::ranges::make_heap(stragglers_, std::greater{});
  }

  Item pop() {
    if (!is_next_ordered()) return pop_straggler();
    const Item item = ordered_.front();
    ordered_.pop_front();
    return item;
  }

 private:
  [[gnu::noinline]] Item pop_straggler() {
    std::ranges::pop_heap(stragglers_, std::greater{});
    const Item item = stragglers_.back();
    stragglers_.pop_back();
    return item;
  }

  bool is_next_ordered() const {
    assert(size() != 0);
    return stragglers_.empty() || (!ordered_.empty() && stragglers_.front() > ordered_.front());
  }

  std::deque<Item> ordered_;
  std::vector<Item> stragglers_;
};

}  // namespace flowjit::state
