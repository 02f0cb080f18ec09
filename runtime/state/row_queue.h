#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/state/due_queue.h"
#include "runtime/state/record_pool.h"
#include "runtime/state/snapshot_bytes.h"

namespace flowjit::state {

// Rows that wait, and leave by time and then by arrival.
class RowQueue {
 public:
  RowQueue(const Layout& row, Meter& meter) : rows_(row, meter), meter_(meter) {}

  size_t size() const { return rows_.size(); }
  size_t index_bytes() const { return order_.bytes(); }
  int64_t next_time() const { return order_.next_time(); }

  // Returns the record for the caller to fill.
  std::byte* push(int64_t time) {
    const Ref ref = rows_.create();
    order_.push({time, ++arrivals_, ref});
    return rows_.at(ref);
  }

  // Calls `take(record, time)` on the first row.
  template <typename Take>
  void pop(Take take) {
    const DueQueue::Item item = order_.pop();
    take(rows_.at(item.ref), item.time);
    rows_.free(item.ref);
  }

  void shrink() { rows_.shrink(); }

  void save(SnapshotWriter& writer) const {
    rows_.layout().save_shape(writer);
    writer.count(size());
    for (DueQueue rest = order_; rest.size() != 0;) {
      const DueQueue::Item item = rest.pop();
      writer.word(item.time);
      rows_.layout().save(rows_.at(item.ref), writer);
    }
  }

  void load(SnapshotReader& reader) {
    rows_.layout().check_shape(reader);
    for (size_t left = reader.count(); left > 0; --left) {
      rows_.layout().load(push(reader.word()), reader, meter_);
    }
  }

 private:
  RecordPool rows_;
  Meter& meter_;
  DueQueue order_;
  int64_t arrivals_ = 0;
};

}  // namespace flowjit::state
