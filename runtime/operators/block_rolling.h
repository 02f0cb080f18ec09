#pragma once

#include <memory>
#include <vector>

#include "runtime/operators/operator.h"
#include "runtime/state/frame_scan.h"

namespace flowjit::operators {

// `rolling N` without keys, straight on an input. Its totals are worked out a column at a time,
// and the loop then only reads them.
class BlockRolling final : public Holding {
 public:
  struct Mark {
    int64_t arrivals = 0;
    std::vector<std::unique_ptr<state::FrameScan>> scans;
  };

  BlockRolling(Environment& environment, const BlockSpec& spec);

  // Points the cursor at the totals of these rows.
  void take(const Batch& batch, size_t begin, size_t end);

  size_t rows_held() const { return std::min(cursor_.arrivals, frame_.size); }
  // `rewind(mark())` undoes the rows taken in between.
  Mark mark() const;
  void rewind(Mark mark) {
    cursor_.arrivals = mark.arrivals;
    scans_ = std::move(mark.scans);
  }

 private:
  int64_t next_due() const override { return kAfterAll; }
  void run_due(int64_t /*now*/) override {}
  void finish() override { scans_.clear(); }
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  void write_totals(std::byte* totals,
                    const std::function<Int128(const state::FrameScan&)>& total_of) const;

  const BlockSpec& blocks_;
  const FrameFields& frame_;
  std::vector<std::unique_ptr<state::FrameScan>> scans_;  // One for each series.
  std::vector<const void*> totals_;
};

}  // namespace flowjit::operators
