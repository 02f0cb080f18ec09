#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "base/arithmetic.h"
#include "runtime/scalars/quotient.h"
#include "runtime/stages/primitives.h"
#include "runtime/stages/stage.h"

namespace flowjit::primitives {
namespace {

void reject_row(Stage& stage, Span span, const std::string& cause, Origin origin) {
  if (!origin.known()) throw RunError(cause, span);
  stage.environment().effects.bad_row(origin, span, cause);
}

// Rounded down, and kAfterAll if it is far out of range.
int64_t to_micros(Type type, const Datum& number, int64_t unit_nanos) {
  constexpr int64_t kFar = 4 * kMaxTime;
  if (type == kFloat) {
    const double micros = std::round(number.real * (static_cast<double>(unit_nanos) / 1000));
    return std::abs(micros) < static_cast<double>(kFar) ? static_cast<int64_t>(micros) : kAfterAll;
  }
  const Int128 digits = type == kInt ? Int128{number.integer} : number.decimal;
  int exponent = -3 - type.scale;
  for (int64_t unit = unit_nanos; unit > 1; unit /= 10) ++exponent;
  Int128 micros = digits;
  for (; exponent < 0; ++exponent) micros = floor_div(micros, Int128{10});
  for (; exponent > 0 && micros < kFar && micros > -kFar; --exponent) micros *= 10;
  return micros < kFar && micros > -kFar ? static_cast<int64_t>(micros) : kAfterAll;
}

// In nanoseconds, or 0 if no unit gives a time in the years 1990 to 2200.
int64_t likely_unit(Type type, const Datum& number) {
  constexpr int64_t kStartOf1990 = 631'152'000'000'000;
  constexpr int64_t kStartOf2201 = 7'289'654'400'000'000;
  for (const int64_t unit : std::array<int64_t, 4>{1'000'000'000, 1'000'000, 1'000, 1}) {
    const int64_t time = to_micros(type, number, unit);
    if (time >= kStartOf1990 && time < kStartOf2201) return unit;
  }
  return 0;
}

}  // namespace

bool try_evaluate(Stage& stage, const Call* call, const Datum* arguments, Datum* result) {
  *result = {};
  return call->kernel(*call, stage.environment().scratch, arguments, *result);
}

bool evaluate(Stage& stage, const Call* call, const Span* span, const Datum* arguments,
              Datum* result, int64_t origin) {
  if (try_evaluate(stage, call, arguments, result)) return true;
  reject_row(stage, *span, stage.environment().scratch.failure, {origin});
  return false;
}

void reject(Stage& stage, const Span* span, const char* cause, int64_t origin) {
  reject_row(stage, *span, cause, {origin});
}

void reject_time(Stage& stage, const Span* span, const Type* type, const Datum* value,
                 bool is_ahead, int64_t origin) {
  const std::string text = to_text(*type, *value, stage.environment().spec.zone);
  reject_row(stage, *span,
             is_ahead ? fmt::format("the time {} is further ahead of the wall clock than `ahead` "
                                    "allows",
                                    text)
                      : fmt::format("the time {} is outside the years 1 to 9999", text),
             {origin});
}

void late_row(Stage& stage, int64_t origin, int64_t time, int64_t watermark) {
  stage.environment().effects.late_row(stage.spec().id, {origin}, time, watermark);
}

void time_leapt(Stage& stage, int64_t origin, int64_t from, int64_t to) {
  stage.environment().effects.time_leapt({stage.spec().id, {origin}, from, to});
}

int64_t epoch_time(Stage& stage, const Span* span, const Type* type, const Datum* number,
                   int64_t origin, bool is_peeking) {
  stages::Cursor& cursor = stage.cursor();
  if (cursor.epoch_nanos == 0) {
    cursor.epoch_nanos = likely_unit(*type, *number);
    cursor.epoch_micros = cursor.epoch_nanos / 1000;
  }
  if (cursor.epoch_nanos != 0) return to_micros(*type, *number, cursor.epoch_nanos);
  if (is_peeking) return kAfterAll;
  throw RunError(fmt::format("the time {} is not in the years 1990 to 2200 as seconds, "
                             "milliseconds, microseconds or nanoseconds since 1970; name its unit "
                             "with from_epoch, as in `time from_epoch(t, 1ms)`",
                             to_text(*type, *number, Zone())),
                 *span, {origin});
}

double exact_mean(Stage& /*stage*/, const int64_t* sum_in_three_words, int64_t count,
                  int64_t scale) {
  WideSum sum;
  std::memcpy(&sum.low, sum_in_three_words, sizeof sum.low);
  sum.wraps = sum_in_three_words[2] + (sum.low < 0 ? 1 : 0);
  return nearest_quotient(sum, count, -static_cast<int>(scale));
}

const char* keep_text(Stage& stage, const char* data, int64_t size) {
  return stage.environment().scratch.keep({data, static_cast<size_t>(size)}).data;
}

void release_scratch(Stage& stage) { stage.environment().scratch.release(0); }

void make_room(Stage& stage, int64_t output) {
  stage.environment().effects.output(output).make_room();
}

void append_text(Stage& stage, int64_t output, int64_t column, const char* data, int64_t size) {
  stage.environment().effects.output(output).append_text(column, {data, static_cast<size_t>(size)});
}

}  // namespace flowjit::primitives
