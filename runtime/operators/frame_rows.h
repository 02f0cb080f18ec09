#pragma once

#include "runtime/operators/keyed_entries.h"

namespace flowjit::operators {

// Each key's recent rows, which the frames of neighbouring `rolling` stages share. Generated code
// appends rows and slides the frames. Rows that have left them all stay until room is needed.
class FrameRows final : public KeyedEntries {
 public:
  FrameRows(Environment& environment, const FrameRowsSpec& spec)
      : KeyedEntries(environment, spec), rows_(spec) {}

  // For one more row.
  void make_room(std::byte* entry);

  // Each stage saves the rows of its own frame, so that it can be restored without the others.
  void save_frame(const SharedFrame& frame, snapshot::Writer& writer) const;
  void restore_frame(const SharedFrame& frame, const snapshot::Reader& reader);

  // These are for a frame without a key.
  int64_t rows_taken() const;
  int64_t rows_held() const;  // By the longest frame.
  void add_phase(std::vector<int64_t>& phase) const override;

 private:
  void save_state(snapshot::Writer& writer) const override { save_frame(rows_, writer); }
  void restore_state(const snapshot::Reader& reader) override { restore_frame(rows_, reader); }

  std::byte* row(const std::byte* entry, int64_t number) const;
  int64_t end_of(const SharedFrame& frame, const std::byte* entry) const;
  int64_t head_of(const SharedFrame& frame, const std::byte* entry) const;
  int64_t first_needed(const std::byte* entry) const;
  int64_t first_held(const std::byte* entry) const;
  void move_rows(std::byte* entry, int64_t first, int64_t spare);
  void restore_rows(const SharedFrame& frame, std::byte* saved, std::byte* entry);

  const FrameRowsSpec& rows_;
};

// Gives a frame's Stacks room for so many suffixes, or with none frees them.
void resize_stacks(Stacks*& stacks, size_t totals_size, int64_t suffixes, state::Meter& meter);

}  // namespace flowjit::operators
