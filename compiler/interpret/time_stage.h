#pragma once

#include "compiler/interpret/stage.h"
#include "compiler/plan/event_times.h"

namespace flowjit::interpret {

class TimeStage final : public StageOf<plan::Time> {
 public:
  using StageOf::StageOf;

  bool preview(Row& row) override;
  void validate(const Row& row, Side side) override;
  void take(const Row& row, Side side) override;

  int64_t greatest_time() const override { return greatest_; }
  bool has_event_time() const override { return true; }

  void take_over() { rows_move_watermark_ = false; }
  void move_watermark(int64_t watermark);
  TimeProgress progress() const { return {greatest_, outgoing_watermark()}; }

 private:
  int64_t advance() override;
  void take_state(const Stage& narrower, const Widening& widen) override;
  int64_t time_of(const Row& row);

  int64_t greatest_ = kBeforeAll;
  bool rows_move_watermark_ = true;
  int64_t epoch_unit_ = 0;
  TimeRange times_ = plan::event_time_range(world_.plan);
};

}  // namespace flowjit::interpret
