#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/operators/grid_windows.h"
#include "runtime/state/collection.h"

namespace flowjit::operators {

// Tumble, hop and cumulate in general: state for each key and window.
class AlignedWindows : public GridWindows {
 public:
  AlignedWindows(Environment& environment, const AlignedSpec& spec, bool is_sliced = false)
      : GridWindows(environment, spec), fill_(spec.fill), inherits_serials_(is_sliced || fill_) {}

  bool aim_at_open(int64_t time) override {
    return windows_.grid.kind == WindowGrid::Kind::Tumble && aim_among(ahead_, time);
  }
  bool locate(int64_t time) override;
  // For `fill`: gives the entry's key an entry in the first window after `time`, if its latest row
  // is recent enough.
  void carry_fill(const std::byte* record, int64_t time);

 protected:
  state::KeyTable& table_of(Bounds window) override;
  int64_t next_window_due() const override;
  void run_window_due(int64_t now) override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  int64_t closing_time(Bounds window) const { return window.end - 1 + entries_.lateness; }
  // Closes records that lie side by side.
  void close_all(state::RecordPool& records, Bounds window);
  void restore_windows(const snapshot::Reader& reader);
  // The key's entry, which gets this serial if it is new.
  std::byte* entry_in(state::KeyTable& window, const std::byte* key, int64_t serial) const;
  // For an entry that has been given the totals of slices.
  void note_rows(std::byte* record) const;
  void add_collection(const state::Field& field, std::byte* record,
                      const state::Collection* source);

  Tables ahead_;   // The watermark has not reached their window_last.
  Tables behind_;  // It has, and they wait out their lateness.
  std::vector<Bounds> covering_;
  std::vector<state::TableView*> current_;

 private:
  // Empty if they lie in order.
  std::vector<state::Ref> disordered_entries(const state::KeyTable& window) const;
  void fill(state::KeyTable& window);
  void close_first(Tables& tables);
  void add_slice(const std::byte* key, int64_t start, const std::byte* totals);

  std::optional<int64_t> fill_;
  bool inherits_serials_;
};

}  // namespace flowjit::operators
