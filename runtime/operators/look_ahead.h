#pragma once

#include "runtime/operators/keyed_entries.h"

namespace flowjit::operators {

// Generated code queues the rows, and gives the first for as long as that has all it needs. This
// half tells it when to try again as time passes.
class LookAhead final : public KeyedEntries {
 public:
  LookAhead(Environment& environment, const LookAheadSpec& spec);
  ~LookAhead() override { rows_.clear(ahead_.waiting.row, meter_); }

  void give_ready();
  // For a row of a key that has ended, but still has its entry.
  void revive(std::byte* entry);
  // Of a key that has ended, after its last row.
  void release(std::byte* entry) { free(table_.ref_of(entry)); }

 private:
  int64_t next_window_due() const override {
    return std::min(KeyedEntries::next_window_due(), own().first_due);
  }
  void run_window_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;
  bool lets_go(std::byte* entry) override;
  bool needs_expiry(const std::byte* entry) const override {
    return ahead_.is_ended.in<uint8_t>(entry) == 0;
  }

  LookAheadCursor& own() const { return static_cast<LookAheadCursor&>(cursor_); }

  const LookAheadSpec& ahead_;
  state::Ring rows_{};
};

}  // namespace flowjit::operators
