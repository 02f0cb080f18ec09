#pragma once

#include "compiler/interpret/stage.h"

namespace flowjit::interpret {

class TimeStage final : public StageOf<plan::Time> {
 public:
  using StageOf::StageOf;

  bool preview(Row& row) override;
  void rehearse(const Row& row, Side side) override;
  void take(const Row& row, Side side) override;

  int64_t greatest_time() const override { return greatest_; }
  bool has_event_time() const override { return true; }

  void take_over() { rows_move_watermark_ = false; }
  void move_watermark(int64_t watermark);
  TimeProgress progress() const { return {greatest_, outgoing_watermark()}; }

 private:
  int64_t advance() override;
  int64_t time_of(const Row& row);
  int64_t settle_unit(const Value& number, Origin origin) const;

  int64_t greatest_ = kBeforeAll;
  bool rows_move_watermark_ = true;
  std::optional<int64_t> nanos_per_unit_;
};

}  // namespace flowjit::interpret
