#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/operators/forgotten_keys.h"
#include "runtime/operators/triggered.h"
#include "runtime/state/due_queue.h"

namespace flowjit::operators {

// One entry for each key, until it expires or the input ends. Generated code moves `latest` on
// without touching the expiry timer: one that comes too early is set again.
class KeyedEntries : public Triggered {
 public:
  KeyedEntries(Environment& environment, const KeyedSpec& spec)
      : KeyedEntries(environment, spec, environment.make_cursor(spec)) {}

  // Null if the row is late for a key that has been forgotten.
  std::byte* insert(const std::byte* key, int64_t time);
  // Makes the entry as it was when inserted, for a row at `time`.
  void forget(std::byte* record, int64_t time);

 protected:
  KeyedEntries(Environment& environment, const KeyedSpec& spec, Cursor& cursor);

  int64_t next_window_due() const override { return std::min(expiries_.next_time(), next_sweep_); }
  void run_window_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  // Of a key whose lifetime is over. False if its entry must stay.
  virtual bool lets_go(std::byte* /*entry*/) { return true; }
  virtual bool needs_expiry(const std::byte* /*entry*/) const { return true; }
  void free(state::Ref ref);
  void schedule(state::Ref ref);
  // Of an entry that has just been restored.
  void schedule_restored(state::Ref ref);

  state::KeyTable table_;
  std::optional<ForgottenKeys> forgotten_;

 private:
  state::KeyTable& table_of(Bounds /*window*/) override { return table_; }

  int64_t expiry(state::Ref ref) const {
    return entries_.latest.in(table_.at(ref)) + *lifetime_ - 1;
  }
  void sweep(int64_t now);
  void restore_frame(std::byte* record, bool is_saved);

  const KeyedSpec& keyed_;
  std::optional<int64_t> lifetime_;
  state::DueQueue expiries_;
  int64_t last_serial_ = 0;
  int64_t next_sweep_ = kAfterAll;
};

}  // namespace flowjit::operators
