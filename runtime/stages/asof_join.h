#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/stages/stage.h"
#include "runtime/state/key_table.h"
#include "runtime/state/row_queue.h"

namespace flowjit::stages {

// Takes both sides in time order, right rows first among equals. A right row becomes its key's
// latest, and a left row looks that up.
class AsofJoin final : public Stage {
 public:
  AsofJoin(Environment& environment, size_t index, const AsofSpec& spec)
      : Stage(environment, index),
        waiting_{{{spec.rows[0], meter_}, {spec.rows[1], meter_}}},
        latest_(spec.latest, meter_) {
    cursor_.table = &latest_;
  }

  std::byte* hold(size_t side, int64_t time) {
    wake_by(time);
    return waiting_[side].push(time);
  }

 private:
  int64_t next_due() const override {
    return std::min(waiting_[0].next_time(), waiting_[1].next_time());
  }
  void run_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(state::SnapshotWriter& writer) const override;
  void restore_state(state::SnapshotReader& reader) override;

  std::array<state::RowQueue, 2> waiting_;
  state::KeyTable latest_;
};

}  // namespace flowjit::stages
