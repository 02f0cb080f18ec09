#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.h"
#include "runtime/state/key_table.h"
#include "runtime/state/row_queue.h"

namespace flowjit::operators {

// What the joins that answer each left row in turn have in common: a queue in time order for each
// side, and an entry for each key of the right rows that have left theirs.
class OrderedJoin : public TwoSided<Holding, AsofCursor> {
 public:
  // Returns the row for the caller to fill.
  virtual std::byte* hold(size_t side, int64_t time) = 0;
  // Gives the left rows that both sides are past, although the stage's own watermark is not.
  virtual void answer_early() = 0;
  // No left row before `now` is still to be given. It may free keys.
  virtual void note_admission(int64_t now) = 0;

  void look_ahead(int64_t watermark);

 protected:
  OrderedJoin(Environment& environment, const AsofSpec& spec, AsofCursor& cursor);

  void finish() final;
  void count_usage(StageUsage& usage) const final;
  void save_state(snapshot::Writer& writer) const final;
  void restore_state(const snapshot::Reader& reader) override;

  // No right row up to here is still to come.
  int64_t right_progress() const { return std::max(own().sides[1], own().coming); }
  // Another left row of this time may yet come, but it would go after this one.
  bool is_left_in_turn(int64_t time) const {
    return join_.left_is_ordered || time - 1 <= own().sides[0];
  }

  std::byte* push(size_t side, int64_t time) {
    std::byte* const row = waiting_[side].push(time);
    if (spec_.is_stamped) join_.waiting[side].ordinal.in(row) = cursor_.arrivals;
    note_first_rows();
    return row;
  }
  void admit_first_right_row();
  void note_first_rows() {
    cursor_.first_held = waiting_[0].next_time();
    own().first_right = waiting_[1].next_time();
  }
  // Now and then, it frees the keys whose rows are all before that time.
  void forget_old_keys(int64_t oldest_useful);

  const AsofSpec& join_;
  std::array<state::RowQueue, 2> waiting_;
  state::KeyTable table_;

 private:
  size_t most_keys_ = 0;
  size_t calls_since_sweep_ = 0;
};

}  // namespace flowjit::operators
