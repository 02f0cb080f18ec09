#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>

#include "runtime/state/layout.h"

namespace flowjit::state {

// A queue of records that lies inside another record; all zeros is empty. Items are numbered from
// the first one ever pushed. Generated code pushes and pops inline.
struct Ring {
  std::byte* items;
  int64_t capacity;  // Zero or a power of two.
  int64_t head;
  int64_t tail;

  std::byte* at(const Layout& item, int64_t number) const {
    return items + (number & (capacity - 1)) * item.size();
  }
  bool empty() const { return head == tail; }

  void grow(const Layout& item, Meter& meter);
  std::byte* push(const Layout& item, Meter& meter);
  void pop(const Layout& item, Meter& meter) {
    assert(!empty());
    if (item.owns_memory()) item.release(at(item, head), meter);
    ++head;
  }
  void erase(const Layout& item, int64_t number, Meter& meter);
  // Moves the last item back to its place among the others, which rise by `field`.
  void sort_last(const Layout& item, const Field& field) const;
  void clear(const Layout& item, Meter& meter);
};

}  // namespace flowjit::state
