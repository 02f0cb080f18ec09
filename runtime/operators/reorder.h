#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.h"
#include "runtime/state/row_queue.h"

namespace flowjit::operators {

void save_queue(const char* section, const QueuedRows& spec, const state::RowQueue& queue,
                snapshot::Writer& writer);
// Gives the greatest ordinal.
int64_t restore_queue(const char* section, const QueuedRows& spec, state::RowQueue& queue,
                      const snapshot::Reader& reader, state::Meter& meter);

// Holds each row until the watermark reaches its time - 1.
class Reorder final : public Holding {
 public:
  Reorder(Environment& environment, const ReorderSpec& spec)
      : Holding(environment, spec, environment.make_cursor(spec)),
        waiting_(spec.waiting),
        rows_(waiting_.row, waiting_.time, meter_) {}

  std::byte* hold(int64_t time) {
    wake_by(time - 1);
    std::byte* const row = rows_.push(time);
    if (spec_.is_stamped) waiting_.ordinal.in(row) = cursor_.arrivals;
    return row;
  }

  void add_phase(std::vector<int64_t>& phase) const override {
    phase.insert(phase.end(), {cursor_.watermark, cursor_.deadline});
  }

 private:
  int64_t next_due() const override {
    return rows_.size() == 0 ? kAfterAll : rows_.next_time() - 1;
  }
  void run_due(int64_t /*now*/) override {
    while (rows_.size() != 0 && rows_.next_time() - 1 <= cursor_.watermark) {
      rows_.pop([&](std::byte* row, int64_t time) {
        if (spec_.is_stamped) stamp({time}, waiting_.ordinal.in(row));
        run(waiting_.release, row, time);
      });
    }
  }
  void finish() override { rows_.shrink(); }
  void count_usage(StageUsage& usage) const override {
    usage.keys = rows_.size();
    usage.bytes += rows_.index_bytes();
  }
  void save_state(snapshot::Writer& writer) const override {
    save_queue("rows", waiting_, rows_, writer);
  }
  void restore_state(const snapshot::Reader& reader) override {
    note_ordinal(restore_queue("rows", waiting_, rows_, reader, meter_));
  }

  const QueuedRows& waiting_;
  state::RowQueue rows_;
};

}  // namespace flowjit::operators
