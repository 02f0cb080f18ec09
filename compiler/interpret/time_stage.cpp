#include "compiler/interpret/time_stage.h"

#include <cmath>

#include "base/arithmetic.h"

namespace flowjit::interpret {
namespace {

constexpr int64_t kYear1990 = 631'152'000'000'000;
constexpr int64_t kYear2201 = 7'289'654'400'000'000;

std::optional<int64_t> within_time_range(Int128 micros) {
  if (!fits_time(micros)) return std::nullopt;
  return static_cast<int64_t>(micros);
}

// A float goes to the nearest microsecond, and an exact number rounds down.
std::optional<int64_t> from_epoch(const Value& number, int64_t nanos_per_unit) {
  if (number.type() == kFloat) {
    const long double micros =
        std::round(static_cast<long double>(real(number)) * nanos_per_unit / 1000);
    if (!(std::abs(micros) <= kMaxSpan)) return std::nullopt;
    return within_time_range(static_cast<Int128>(micros));
  }
  const bool is_decimal = number.type().kind == TypeKind::Decimal;
  Int128 micros = is_decimal ? number.datum().decimal : integer(number);
  int places = number.type().scale + 3;
  for (int64_t unit = nanos_per_unit; unit > 1; unit /= 10) --places;
  for (; places > 0; --places) micros = floor_div<Int128>(micros, 10);
  for (; places < 0 && within_time_range(micros); ++places) micros *= 10;
  return within_time_range(micros);
}

}  // namespace

int64_t TimeStage::settle_unit(const Value& number, Origin origin) const {
  for (const int64_t unit : {1'000'000'000, 1'000'000, 1'000, 1}) {
    const auto time = from_epoch(number, unit);
    if (time && kYear1990 <= *time && *time < kYear2201) return unit;
  }
  throw RunError(fmt::format("{} is not a time in the years 1990 to 2200, whether it counts s, ms, "
                             "us or ns from 1970; give its unit, as in from_epoch(t, 1s)",
                             text(number)),
                 op_.value->span, origin);
}

int64_t TimeStage::time_of(const Row& row) {
  const Span span = op_.value->span;
  const Value value = evaluate(*op_.value, row);
  if (value.is_null()) throw Failure("the row's time is null", span);
  const bool is_number = value.type() != kTime;
  if (is_number && !nanos_per_unit_) nanos_per_unit_ = settle_unit(value, row.origin);
  const auto time =
      is_number ? from_epoch(value, *nanos_per_unit_) : within_time_range(integer(value));
  if (!time) {
    throw Failure(fmt::format("the time {} is outside the years 1 to 9999", text(value)), span);
  }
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

void TimeStage::rehearse(const Row& row, Side /*side*/) {
  Row timed = row;
  preview(timed);
  rehearse_readers(timed);
}

void TimeStage::take(const Row& row, Side /*side*/) {
  Row timed = row;
  preview(timed);
  if (timed.time - kLeastLeap >= greatest_) {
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

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Time&) {
  return std::make_unique<TimeStage>(world, stage);
}

}  // namespace flowjit::interpret
