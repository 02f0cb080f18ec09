#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/operators/ordered_join.h"

namespace flowjit::operators {

// Takes both sides in time order, right rows first among equals. A right row waits out the least
// distance and then becomes its key's latest, or enters its key's frame, and a left row looks that
// up. In a window join that reaches ahead the least distance is negative: left rows wait instead.
class AsofJoin final : public OrderedJoin {
 public:
  AsofJoin(Environment& environment, const AsofSpec& spec)
      : OrderedJoin(environment, spec, environment.make_cursor<AsofCursor>(spec)),
        left_wait_(std::max<int64_t>(-spec.least_distance, 0)) {}

  std::byte* hold(size_t side, int64_t time) override;
  void answer_early() override;
  void note_admission(int64_t now) override;

  // Returns the row for the caller to fill.
  std::byte* add_to_history(std::byte* entry, int64_t time);
  // Whether a left row that has just come can be given without being held. If so, its right rows
  // are in the table.
  bool prepare_answer(int64_t time);

 private:
  int64_t next_due() const override;
  void run_due(int64_t now) override;

  // The earliest left time that a right row can meet.
  int64_t ripe_at(int64_t time) const {
    return join_.least_distance == 0 && join_.least_units == 0 ? time : delayed(time);
  }
  int64_t next_ripe() const {
    return own().first_right == kAfterAll ? kAfterAll : ripe_at(own().first_right);
  }
  int64_t early_deadline(int64_t time) const;
  int64_t delayed(int64_t time) const;
  bool is_past(int64_t time) const;
  void move_reach(int64_t now);
  void admit_right_rows(int64_t now);
  void give_left_row();

  int64_t left_wait_;
  int64_t oldest_useful_ = kBeforeAll;  // Where there is a tolerance.
};

}  // namespace flowjit::operators
