#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.h"
#include "runtime/state/due_queue.h"
#include "runtime/state/key_table.h"

namespace flowjit::operators {

// The rows that a join keeps: for each key and side a list in arrival order, which generated code
// walks.
class JoinRows final : public TwoSided<Holding, JoinCursor> {
 public:
  JoinRows(Environment& environment, const JoinSpec& spec);

  // Returns the row for the caller to fill.
  std::byte* hold(size_t side, const std::byte* key, int64_t time);

  // For lookups, whose tables threads share once they are read.
  void borrow(const JoinRows& lender) {
    cursor_.table = lender.cursor_.table;
    own().rows = lender.own().rows;
  }
  size_t most_right_rows_of_a_key() const;

 private:
  int64_t next_due() const override;
  void run_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  int64_t due_time(size_t side, int64_t expiry) const;
  void append(size_t side, state::Ref key, state::Ref ref, int64_t time, int64_t serial);
  void remove(size_t side, state::Ref ref);
  void give_if_unmatched(state::Ref ref, int64_t due);

  const JoinSpec& join_;
  state::KeyTable keys_;
  std::array<state::RecordPool, 2> rows_;
  std::array<state::DueQueue, 2> expiries_;
  // Where expiry gives no result it can wait, since each pair's range is checked. Rows then go many
  // at a time.
  std::array<int64_t, 2> waits_{};
};

}  // namespace flowjit::operators
