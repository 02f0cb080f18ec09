#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "base/arithmetic.h"
#include "runtime/machine/primitives.h"
#include "runtime/nested/order.h"
#include "runtime/operators/operator.h"
#include "runtime/operators/time_source.h"
#include "runtime/scalars/epoch_time.h"
#include "runtime/scalars/quotient.h"

namespace flowjit::primitives {
namespace {

void reject_row(Operator& stage, Span span, const std::string& cause, Origin origin) {
  if (!origin.known()) throw RunError(cause, span, {kPastRejecting - origin.bits});
  stage.environment().effects->bad_row(origin, span, cause);
}

}  // namespace

bool try_evaluate(Operator& stage, const Call* call, const Datum* arguments, Datum* result) {
  *result = {};
  return call->kernel(*call, stage.environment().scratch, arguments, *result);
}

bool evaluate(Operator& stage, const Call* call, const Span* span, const Datum* arguments,
              Datum* result, int64_t origin) {
  if (try_evaluate(stage, call, arguments, result)) return true;
  reject_row(stage, *span, stage.environment().scratch.failure, {origin});
  return false;
}

void reject(Operator& stage, const Span* span, const char* cause, int64_t origin) {
  reject_row(stage, *span, cause, {origin});
}

void reject_time(TimeSource& stage, const Span* span, const Type* type, const Datum* value,
                 bool is_ahead, int64_t origin) {
  const Zone& zone = stage.environment().spec.zone;
  reject_row(stage, *span,
             is_ahead
                 ? fmt::format("the time {} is further ahead of the wall clock than `ahead` allows",
                               to_text(*type, *value, zone))
                 : why_no_event_time(*type, *value, stage.own().epoch_nanos, zone),
             {origin});
}

void late_row(Operator& stage, int64_t origin, int64_t time, int64_t watermark) {
  stage.environment().effects->late_row(stage.spec().id, {origin}, time, watermark);
}

void time_leapt(Operator& stage, int64_t origin, int64_t from, int64_t to) {
  stage.environment().effects->time_leapt({stage.spec().id, {origin}, from, to});
}

int64_t epoch_time(TimeSource& stage, const Span* span, const Type* type, const Datum* number,
                   int64_t origin, bool is_peeking) {
  const Zone& zone = stage.environment().spec.zone;
  if (stage.own().epoch_nanos == 0) stage.set_epoch_unit(likely_epoch_unit(*type, *number));
  if (const int64_t unit = stage.own().epoch_nanos; unit != 0) {
    return flowjit::epoch_time(*type, *number, unit, zone.precision()).value_or(kAfterAll);
  }
  if (is_peeking) return kAfterAll;
  throw RunError(why_no_event_time(*type, *number, 0, zone), *span, {origin});
}

double exact_mean(Operator& /*stage*/, const int64_t* sum_in_three_words, int64_t count,
                  int64_t scale) {
  WideSum sum;
  std::memcpy(&sum.low, sum_in_three_words, sizeof sum.low);
  sum.wraps = sum_in_three_words[2] + (sum.low < 0 ? 1 : 0);
  return nearest_quotient(sum, count, -static_cast<int>(scale));
}

const char* keep_text(Operator& stage, const char* data, int64_t size) {
  return stage.environment().scratch.keep({data, static_cast<size_t>(size)}).data;
}

int64_t evaluate_lanes(Operator& stage, const Call* call, double* lanes) {
  constexpr int64_t kLanes = operators::LaneState::kLanes;
  int64_t nulls = 0;
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    const std::array arguments{
        Datum::of_float(lanes[lane]),
        Datum::of_float(lanes[(std::ssize(call->arguments) - 1) * kLanes + lane])};
    Datum result;
    call->kernel(*call, stage.environment().scratch, arguments.data(), result);
    lanes[lane] = result.real;
    nulls |= int64_t{result.null} << lane;
  }
  return nulls;
}

int64_t word_of(std::string_view text) {
  return static_cast<int64_t>(std::hash<std::string_view>()(text));
}

int64_t text_word(Operator& /*stage*/, const char* data, int64_t size) {
  return word_of({data, static_cast<size_t>(size)});
}

int32_t compare_parts(int64_t kind, const TypeShape* shape, const char* a, int64_t a_size,
                      const char* b, int64_t b_size) noexcept {
  // Code without branches also compares what a null points at, which is no value.
  if (a_size == 0 || b_size == 0) return 0;
  return compare_nested({static_cast<TypeKind>(kind), 0, shape}, {a, static_cast<size_t>(a_size)},
                        {b, static_cast<size_t>(b_size)});
}

void release_scratch(Operator& stage) { stage.environment().scratch.release(0); }

void make_room(Operator& stage, int64_t output) {
  stage.environment().effects->output(output).make_room();
}

void append_text(Operator& stage, int64_t output, int64_t column, const char* data, int64_t size) {
  stage.environment().effects->output(output).append_text(column,
                                                          {data, static_cast<size_t>(size)});
}

void grow_outbox(Operator& stage, Outbox* outbox) {
  stage.environment().replica->make_room(*outbox);
}

const char* keep_for_record(Operator& stage, const char* data, int64_t size) {
  return stage.environment().replica->keep({data, static_cast<size_t>(size)});
}

void catch_up(Operator& stage, int64_t position) {
  stage.environment().replica->catch_up(position);
}

void settle_signals(Operator& stage) { stage.environment().replica->settle(); }

void pass_on(Operator& stage, const Record* record) {
  stage.environment().replica->pass_on(*record);
}

}  // namespace flowjit::primitives
