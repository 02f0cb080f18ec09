#include "runtime/state/row_queue.h"

namespace flowjit::state {

RowQueue::RowQueue(const Layout& row, Meter& meter)
    : meter_(meter), item_(row), time_(item_.add({.name = "time"})), stragglers_(row, meter) {}

std::byte* RowQueue::push_straggler(int64_t time) {
  const Ref ref = stragglers_.create();
  order_.push({time, ++arrivals_, ref});
  next_straggler_ = std::min(next_straggler_, time);
  return stragglers_.at(ref);
}

void RowQueue::shrink() {
  ordered_.clear(item_, meter_);
  stragglers_.shrink();
}

void RowQueue::save(SnapshotWriter& writer) const {
  const Layout& row = stragglers_.layout();
  row.save_shape(writer);
  writer.count(size());
  DueQueue rest = order_;
  const auto save_stragglers_before = [&](int64_t time) {
    while (rest.next_time() < time) {
      const DueQueue::Item item = rest.pop();
      writer.word(item.time);
      row.save(stragglers_.at(item.ref), writer);
    }
  };
  for (int64_t number = ordered_.head; number < ordered_.tail; ++number) {
    const std::byte* const item = ordered_.at(item_, number);
    save_stragglers_before(time_.in(item));
    writer.word(time_.in(item));
    row.save(item, writer);
  }
  save_stragglers_before(kAfterAll);
}

void RowQueue::load(SnapshotReader& reader) {
  const Layout& row = stragglers_.layout();
  row.check_shape(reader);
  for (size_t left = reader.count(); left > 0; --left) {
    std::byte* const record = push(reader.word());
    row.create(record, nullptr, meter_);
    row.load(record, reader, meter_);
  }
}

}  // namespace flowjit::state
