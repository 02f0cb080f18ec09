#include "runtime/state/ring.h"

#include <algorithm>
#include <cstring>

namespace flowjit::state {

void Ring::grow(const Layout& item, Meter& meter) {
  Ring grown{nullptr, capacity == 0 ? 2 : 2 * capacity, head, tail};
  const size_t bytes = grown.capacity * item.size();
  grown.items = static_cast<std::byte*>(resize(nullptr, 0, bytes, meter));
  // Generated code counts on a free slot owning nothing.
  std::memset(grown.items, 0, bytes);
  for (int64_t number = head; number < tail; ++number) {
    std::memcpy(grown.at(item, number), at(item, number), item.size());
  }
  release(items, capacity * item.size(), meter);
  *this = grown;
}

std::byte* Ring::push(const Layout& item, Meter& meter) {
  if (tail - head == capacity) grow(item, meter);
  std::byte* record = at(item, tail++);
  item.create(record, nullptr, meter);
  return record;
}

void Ring::erase(const Layout& item, int64_t number, Meter& meter) {
  item.release(at(item, number), meter);
  // The shorter side closes the gap.
  const int64_t step = number - head < tail - number ? -1 : 1;
  for (const int64_t end = step < 0 ? head++ : --tail; number != end; number += step) {
    std::memcpy(at(item, number), at(item, number + step), item.size());
  }
  std::memset(at(item, number), 0, item.size());
}

void Ring::sort_last(const Layout& item, const Field& field) const {
  for (int64_t number = tail - 1;
       number > head && field.in(at(item, number - 1)) > field.in(at(item, number)); --number) {
    std::swap_ranges(at(item, number), at(item, number) + item.size(), at(item, number - 1));
  }
}

void Ring::clear(const Layout& item, Meter& meter) {
  while (item.owns_memory() && !empty()) pop(item, meter);
  release(items, capacity * item.size(), meter);
  *this = {};
}

}  // namespace flowjit::state
