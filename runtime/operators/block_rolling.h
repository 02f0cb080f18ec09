#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/operators/stage.h"
#include "runtime/state/frame_scan.h"

namespace flowjit::operators {

// `rolling N` without keys, straight on an input. Its totals are worked out a column at a time,
// and the loop then only reads them.
class BlockRolling final : public Stage {
 public:
  BlockRolling(Environment& environment, size_t index, const BlockSpec& spec);

  // Points the cursor at the totals of these rows.
  void take(const Batch& batch, size_t begin, size_t end);

  size_t rows_held() const { return std::min(cursor_.arrivals, blocks_.size); }
  // `rewind(mark())` undoes the rows taken in between.
  std::string mark() const;
  void rewind(std::string_view mark);

 private:
  void start_scans();
  void finish() override { scans_.clear(); }
  void count_usage(StageUsage& usage) const override;
  void save_state(state::SnapshotWriter& writer) const override;
  void restore_state(state::SnapshotReader& reader) override;

  const BlockSpec& blocks_;
  std::vector<std::unique_ptr<state::FrameScan>> scans_;  // One for each series.
  std::vector<const void*> totals_;
};

}  // namespace flowjit::operators
