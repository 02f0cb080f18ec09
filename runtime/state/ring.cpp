#include "runtime/state/ring.h"

#include <cstring>

#include "runtime/state/snapshot_bytes.h"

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

void Ring::clear(const Layout& item, Meter& meter) {
  while (item.owns_memory() && !empty()) pop(item, meter);
  release(items, capacity * item.size(), meter);
  *this = {};
}

void Ring::save(const Layout& item, SnapshotWriter& writer) const {
  writer.word(head);
  writer.word(tail - head);
  for (int64_t number = head; number < tail; ++number) item.save(at(item, number), writer);
}

void Ring::load(const Layout& item, SnapshotReader& reader, Meter& meter) {
  head = tail = reader.word();
  for (size_t left = reader.count(); left > 0; --left) item.load(push(item, meter), reader, meter);
}

}  // namespace flowjit::state
