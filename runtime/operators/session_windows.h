#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "runtime/operators/triggered.h"
#include "runtime/state/due_queue.h"
#include "runtime/state/watchlist.h"

namespace flowjit::operators {

// The table's index names each key's newest session, which generated code extends in place. It does
// not move the session's timer: one that comes too early is set again.
class SessionWindows final : public Triggered {
 public:
  SessionWindows(Environment& environment, const SessionSpec& spec);

  // Opens `window` for the key, merged with those it overlaps. Null if the row is late.
  std::byte* place(const std::byte* key, Bounds window);

 private:
  state::KeyTable& table_of(Bounds /*window*/) override { return table_; }
  Bounds bounds_of(Owner owner) const override { return bounds(owner.ref); }
  int64_t next_window_due() const override {
    return std::min(due_.next_time(), busy_.next_sweep());
  }
  void run_window_due(int64_t now) override;
  void finish() override { table_.shrink(); }
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  Bounds bounds(state::Ref ref) const;
  void set_bounds(state::Ref ref, Bounds window);
  std::pair<int64_t, int64_t> older_key(state::Ref ref) const;
  void find_overlaps(state::Ref newest, Bounds window);
  void add(state::Ref ref, state::Ref newest);
  state::Ref merge_overlaps(state::Ref newest, Bounds window);
  int64_t next_stop(state::Ref ref) const;
  void schedule(state::Ref ref, int64_t time);
  void postpone(state::Ref ref, int64_t time);
  bool is_current(const state::DueQueue::Item& item) const;
  void sweep();

  const SessionSpec& sessions_;
  state::KeyTable table_;
  std::map<std::pair<int64_t, int64_t>, state::Ref> older_;  // By chain and start.
  state::DueQueue due_;
  state::Watchlist busy_;
  std::vector<state::Ref> overlaps_;  // The newest first.
};

}  // namespace flowjit::operators
