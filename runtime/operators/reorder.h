#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/operators/stage.h"
#include "runtime/state/row_queue.h"

namespace flowjit::operators {

// Holds each row until the watermark reaches its time - 1.
class Reorder final : public Stage {
 public:
  Reorder(Environment& environment, size_t index, const ReorderSpec& spec)
      : Stage(environment, index), rows_(spec.row, meter_) {}

  std::byte* hold(int64_t time) {
    wake_by(time - 1);
    return rows_.push(time);
  }

 private:
  int64_t next_due() const override {
    return rows_.size() == 0 ? kAfterAll : rows_.next_time() - 1;
  }
  void run_due(int64_t /*now*/) override {
    while (rows_.size() != 0 && rows_.next_time() - 1 <= cursor_.watermark) {
      rows_.pop([&](std::byte* row, int64_t time) { run(Hook::Row, row, time); });
    }
  }
  void finish() override { rows_.shrink(); }
  void count_usage(StageUsage& usage) const override {
    usage.keys = rows_.size();
    usage.bytes += rows_.index_bytes();
  }
  void save_state(state::SnapshotWriter& writer) const override { rows_.save(writer); }
  void restore_state(state::SnapshotReader& reader) override { rows_.load(reader); }

  state::RowQueue rows_;
};

}  // namespace flowjit::operators
