#pragma once

#include <optional>
#include <vector>

#include "runtime/operators/aligned_windows.h"

namespace flowjit::operators {

// Overlapping windows in which a row updates one slice. When a window ends, the slices up to there
// join their keys' queues, which are two stacks: its total is the suffix of its oldest slice merged
// with the back, however many slices it spans.
//
// A window's rows are those of its entry and of the slices in it. Mostly it has no entries until it
// closes. It gets them to wait out its lateness, and for a trigger's state and timers. Before such
// a timer runs, all of its key's slices are moved to their windows' entries.
class SlicedWindows final : public AlignedWindows {
 public:
  SlicedWindows(Environment& environment, const SlicedSpec& spec);

  bool aim_at_open(int64_t time) override;
  bool locate(int64_t time) override;
  // The windows of the current slice in which `on element` has yet to run for this record's key and
  // periods.
  state::TableView* const* windows_to_prime(const std::byte* record);

 private:
  int64_t next_window_due() const override;
  void run_window_due(int64_t now) override;
  void prepare_for_timer(Owner owner) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  state::KeyTable& open_slice(Bounds slice);
  void expect_slice(Bounds slice);
  void expect_next(Bounds following);
  void slide(Bounds window);
  void fire(std::span<const state::Ref> queues, Bounds window);
  void forget_priming(const std::byte* key);

  state::Ring& items(std::byte* queue) const { return slices_.items.in<state::Ring>(queue); }
  std::byte* queue_of(const std::byte* slice);
  void sort_queues(std::vector<state::Ref>& order) const;
  void enqueue(std::byte* queue, std::byte* totals, int64_t start);
  void restack(std::byte* queue);
  void sum_suffixes(std::byte* queue);
  void evict(std::byte* queue, int64_t start);
  void add_queue(std::byte* record, std::byte* queue);
  void add_queue(state::KeyTable& window, std::byte* queue);

  const SlicedSpec& sliced_;
  const state::Layout& item_;
  Tables open_;
  state::KeyTable queues_;
  std::vector<state::Ref> order_;  // Of the queues. They fire by their serials,
  size_t sorted_ = 0;              // and so many at the front are in that order.
  state::RecordPool firing_;
  std::optional<Bounds> next_;  // The first open window that has slices.
  state::KeyTable primed_;
  std::vector<state::TableView*> to_prime_;
};

}  // namespace flowjit::operators
