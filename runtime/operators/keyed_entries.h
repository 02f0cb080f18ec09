#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/operators/triggered_stage.h"
#include "runtime/state/due_queue.h"

namespace flowjit::operators {

// One entry for each key, until it expires or the input ends. Generated code moves `latest` on
// without touching the expiry timer: one that comes too early is set again.
class KeyedEntries final : public TriggeredStage {
 public:
  KeyedEntries(Environment& environment, size_t index, const KeyedSpec& spec);

  std::byte* insert(const std::byte* key, int64_t time);
  // Makes the entry as it was when inserted, for a row at `time`.
  void forget(std::byte* record, int64_t time);

 private:
  state::KeyTable& table_of(Bounds /*window*/) override { return table_; }
  int64_t next_window_due() const override { return expiries_.next_time(); }
  void run_window_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(state::SnapshotWriter& writer) const override;
  void restore_state(state::SnapshotReader& reader) override;

  int64_t expiry(state::Ref ref) const { return entry_.latest.in(table_.at(ref)) + *lifetime_ - 1; }
  void schedule(state::Ref ref);

  std::optional<int64_t> lifetime_;
  state::KeyTable table_;
  state::DueQueue expiries_;
  int64_t last_serial_ = 0;
};

}  // namespace flowjit::operators
