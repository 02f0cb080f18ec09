#include "runtime/state/collection.h"
#include "runtime/state/snapshot_bytes.h"

namespace flowjit::state {

RowCollection::~RowCollection() {
  for (size_t index = 0; index < size(); ++index) spec_.row.release(at(index), meter_);
}

std::byte* RowCollection::add(int64_t arrival) {
  bytes_.resize(bytes_.size() + spec_.row.size());
  arrivals_.push_back(arrival);
  weigh(sizeof *this + bytes_.capacity() + arrivals_.capacity() * sizeof arrival);
  spec_.row.create(at(size() - 1), nullptr, meter_);
  return at(size() - 1);
}

void RowCollection::absorb(Collection& other) {
  auto& rest = static_cast<RowCollection&>(other);
  std::vector<int64_t> arrivals;
  std::vector<std::byte> bytes;
  arrivals.reserve(size() + rest.size());
  bytes.reserve(bytes_.size() + rest.bytes_.size());
  size_t mine = 0;
  size_t theirs = 0;
  while (mine < size() || theirs < rest.size()) {
    const bool take_mine =
        theirs == rest.size() || (mine < size() && arrivals_[mine] < rest.arrivals_[theirs]);
    RowCollection& source = take_mine ? *this : rest;
    const size_t index = take_mine ? mine++ : theirs++;
    arrivals.push_back(source.arrivals_[index]);
    bytes.insert(bytes.end(), source.at(index), source.at(index + 1));
  }
  rest.arrivals_.clear();
  arrivals_ = std::move(arrivals);
  bytes_ = std::move(bytes);
}

void RowCollection::save(SnapshotWriter& writer) const {
  writer.count(size());
  for (size_t index = 0; index < size(); ++index) {
    writer.word(arrivals_[index]);
    spec_.row.save(bytes_.data() + index * spec_.row.size(), writer);
  }
}

void RowCollection::load(SnapshotReader& reader) {
  for (size_t left = reader.count(); left > 0; --left) {
    spec_.row.load(add(reader.word()), reader, meter_);
  }
}

}  // namespace flowjit::state
