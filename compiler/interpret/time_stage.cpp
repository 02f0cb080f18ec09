#include "compiler/interpret/time_stage.h"

#include <cmath>

#include "base/arithmetic.h"
#include "runtime/scalars/epoch_time.h"

namespace flowjit::interpret {

int64_t TimeStage::time_of(const Row& row) {
  const Span span = op_.value->span;
  const Value value = evaluate(*op_.value, row);
  if (value.is_null()) throw Failure("the row's time is null", span);
  const bool is_number = value.type() != kTime;
  const Zone& zone = world_.plan.zone;
  const auto why = [&] {
    return why_no_event_time(value.type(), value.datum(), epoch_unit_, zone);
  };
  if (is_number && epoch_unit_ == 0) epoch_unit_ = likely_epoch_unit(value.type(), value.datum());
  if (is_number && epoch_unit_ == 0) throw RunError(why(), span, row.origin);
  const auto time = is_number
                        ? epoch_time(value.type(), value.datum(), epoch_unit_, zone.precision())
                        : integer(value);
  if (!time || !times_.holds(*time)) throw Failure(why(), span);
  if (op_.ahead && *time - *op_.ahead > world_.clock) {
    throw Failure(fmt::format("the time {} is too far ahead of the clock, which shows {}",
                              time_text(*time), time_text(world_.clock)),
                  span);
  }
  return *time;
}

bool TimeStage::preview(Row& row) {
  row.time = time_of(row);
  return true;
}

void TimeStage::validate(const Row& row, Side /*side*/) {
  Row timed = row;
  preview(timed);
  validate_readers(timed);
}

void TimeStage::take(const Row& row, Side /*side*/) {
  Row timed = row;
  preview(timed);
  if (timed.time - least_leap(world_.plan.zone.precision()) >= greatest_) {
    world_.effects.time_leapt({id(), row.origin, greatest_, timed.time});
  }
  greatest_ = std::max(greatest_, timed.time);
  if (rows_move_watermark_) move_watermark(greatest_ - op_.lag - 1);
  emit(timed);
}

void TimeStage::move_watermark(int64_t watermark) {
  if (watermark <= outgoing_watermark()) return;
  trace({}, [&] { return fmt::format("watermark {}", time_text(watermark)); });
  emit_watermark(watermark);
}

int64_t TimeStage::advance() {
  if (!has_ended()) return kBeforeAll;
  trace({}, [] { return "end of input: the watermark passes all times"; });
  return kAfterAll;
}

void TimeStage::take_state(const Stage& narrower, const Widening& widen) {
  const auto& old = dynamic_cast<const TimeStage&>(narrower);
  greatest_ = widen.row_time(old.greatest_, {id()});
  rows_move_watermark_ = old.rows_move_watermark_;
  epoch_unit_ = old.epoch_unit_;
}

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Time&) {
  return std::make_unique<TimeStage>(world, stage);
}

}  // namespace flowjit::interpret
