#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/operators/grid_windows.h"

namespace flowjit::operators {

// Overlapping windows that fire only as they close. A row updates one slice. When a window ends,
// the slices up to there join their keys' queues, which are two stacks: a window's total is the
// suffix of its oldest slice merged with the back, however many slices it spans.
class SlicedWindows final : public GridWindows {
 public:
  SlicedWindows(Environment& environment, const SlicedSpec& spec);

  bool aim_at_open(int64_t time) override { return aim_among(open_, time); }
  bool locate(int64_t time) override;

 private:
  state::KeyTable& table_of(Bounds /*window*/) override { return queues_; }
  int64_t next_window_due() const override { return next_ ? next_->end - 1 : kAfterAll; }
  void run_window_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  void expect_slice(Bounds slice);
  void enqueue(std::byte* queue, const std::byte* totals, int64_t start);
  void restack(std::byte* queue);
  void sum_suffixes(std::byte* queue);
  void add_queue(std::byte* record, const std::byte* queue);
  void fire(std::byte* queue, Bounds window);
  void fire_restored(state::KeyTable& table, Bounds window);
  void expect_next(Bounds following);
  void evict(std::byte* queue, int64_t start);

  const state::Layout& item_;
  Tables open_;
  state::KeyTable queues_;
  std::vector<state::Ref> order_;  // Of the queues' creation, in which they fire.
  state::RecordPool firing_;
  // Windows that were restored whole. They cannot be cut into slices, so they wait here to close.
  Tables restored_;
  std::optional<Bounds> next_;  // The first open window that has rows.
};

}  // namespace flowjit::operators
