#include <algorithm>

#include "base/downcast.h"
#include "runtime/state/collection.h"

namespace flowjit::state {

RowCollection::~RowCollection() {
  for (size_t index = 0; index < size_; ++index) spec_.item.release(at(index), meter_);
}

std::byte* RowCollection::add(int64_t arrival) {
  bytes_.resize(bytes_.size() + spec_.item.size());
  weigh(sizeof *this + bytes_.capacity());
  std::byte* const row = at(size_++);
  spec_.item.create(row, nullptr, meter_);
  spec_.number.in(row) = arrival;
  return row;
}

void RowCollection::absorb(Collection& other) {
  auto& rest = downcast<RowCollection>(other);
  std::vector<std::byte> bytes;
  bytes.reserve(bytes_.size() + rest.bytes_.size());
  size_t mine = 0;
  size_t theirs = 0;
  while (mine < size_ || theirs < rest.size_) {
    const bool take_mine =
        theirs == rest.size_ ||
        (mine < size_ && spec_.number.in(at(mine)) < spec_.number.in(rest.at(theirs)));
    const std::byte* const row = take_mine ? at(mine++) : rest.at(theirs++);
    bytes.insert(bytes.end(), row, row + spec_.item.size());
  }
  size_ += std::exchange(rest.size_, 0);
  bytes_ = std::move(bytes);
}

void RowCollection::for_each(const Visit& visit) const {
  for (size_t index = 0; index < size_; ++index) visit(&bytes_[index * spec_.item.size()]);
}

void RowCollection::adopt(std::byte* item) {
  std::swap_ranges(item, item + spec_.item.size(), add(0));
}

}  // namespace flowjit::state
