#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.h"
#include "runtime/state/key_table.h"
#include "runtime/state/row_queue.h"

namespace flowjit::operators {

// Takes both sides in time order, right rows first among equals. A right row waits out the least
// distance and then becomes its key's latest, and a left row looks that up.
class AsofJoin final : public TwoSided<Holding, AsofCursor> {
 public:
  AsofJoin(Environment& environment, const AsofSpec& spec)
      : TwoSided(environment, spec),
        join_(spec),
        waiting_{{{spec.waiting[0].row, spec.waiting[0].time, meter_},
                  {spec.waiting[1].row, spec.waiting[1].time, meter_}}},
        latest_(spec.latest, meter_) {
    cursor_.table = &latest_;
  }

  // These two return the row for the caller to fill.
  std::byte* hold(size_t side, int64_t time) {
    wake_by(side == 0 ? time : ripe_at(time));
    if (side == 0 && time < first_left_time()) {
      own().early_deadline = std::min(own().early_deadline, early_deadline(time));
      environment_.context->replica.due_position = 0;
    }
    std::byte* const row = waiting_[side].push(time);
    if (spec_.is_stamped) join_.waiting[side].ordinal.in(row) = cursor_.arrivals;
    return row;
  }
  std::byte* add_to_history(std::byte* entry, int64_t time);

  int64_t first_left_time() const { return waiting_[0].next_time(); }
  // Whether a left row that has just come can be given without being held. If so, its right rows
  // are in the table.
  bool prepare_answer(int64_t time);
  // Before a right row is admitted that has not been held. No left row before `now` is still to
  // come.
  void note_admission(int64_t now);
  // Gives the left rows that both sides are past, although the stage's own watermark is not.
  void answer_early();
  void look_ahead(int64_t watermark) {
    own().coming = std::max(own().coming, watermark);
    if (watermark >= own().early_deadline) answer_early();
  }

 private:
  int64_t next_due() const override { return std::min(waiting_[0].next_time(), next_ripe()); }
  void run_due(int64_t now) override;
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  // The earliest left time that a right row can meet.
  int64_t ripe_at(int64_t time) const {
    return join_.least_distance == 0 && join_.least_units == 0 ? time : delayed(time);
  }
  int64_t next_ripe() const {
    return waiting_[1].next_time() == kAfterAll ? kAfterAll : ripe_at(waiting_[1].next_time());
  }
  int64_t early_deadline(int64_t time) const;
  int64_t delayed(int64_t time) const;
  bool is_past(int64_t time) const;
  void move_reach(int64_t now);
  void admit_right_rows(int64_t now);
  void give_left_row();
  void forget_old_keys();

  const AsofSpec& join_;
  std::array<state::RowQueue, 2> waiting_;
  state::KeyTable latest_;

  // Where there is a tolerance.
  int64_t oldest_useful_ = kBeforeAll;
  size_t most_keys_ = 0;
  size_t rows_since_sweep_ = 0;
};

}  // namespace flowjit::operators
