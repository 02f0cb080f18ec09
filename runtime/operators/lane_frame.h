#pragma once

#include "base/block.h"
#include "runtime/operators/operator.h"

namespace flowjit::operators {

// The memory of a frame whose rows lie in lanes: codegen/state/lane_scan.h has the method. It grows
// with the rows, and not with the size that a query asks for.
class LaneFrame final : public Holding {
 public:
  LaneFrame(Environment& environment, const LaneSpec& spec);

  void grow();

  void skip_from(const Operator& model, int64_t rows) override {
    start_at(model.cursor().arrivals + rows);
  }
  void add_phase(std::vector<int64_t>& phase) const override { phase.push_back(cursor_.arrivals); }

 private:
  void start_at(int64_t number);
  int64_t next_due() const override { return kAfterAll; }
  void run_due(int64_t /*now*/) override {}
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  size_t wide_totals_size() const { return frame_.totals.size() * LaneState::kLanes; }
  void blank_totals(std::byte* first, size_t count) const;
  std::byte* operand(const state::Field& field, int64_t number) const;

  const LaneSpec& frame_;
  LaneState state_;
  Block<std::byte> kept_;
  Block<std::byte> block_;
  Block<std::byte> rows_;
  int64_t groups_ = 0;  // For which those two have room.
};

}  // namespace flowjit::operators
