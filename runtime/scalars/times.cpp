#include <fmt/format.h>

#include "base/civil.h"
#include "base/unicode.h"
#include "base/value_text.h"
#include "runtime/scalars/binding.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::scalars {
namespace {

// In microseconds.
int64_t local_of(const Operands& in) {
  return in.call.zone.precision().to_micros(in.call.zone.to_local(in.integer(0)));
}
civil::Date date_of(const Operands& in) { return civil::date_of(local_of(in)); }

bool year(const Operands& in) { return in.give_int(static_cast<int>(date_of(in).year())); }
bool month(const Operands& in) { return in.give_int(static_cast<unsigned>(date_of(in).month())); }
bool day(const Operands& in) { return in.give_int(static_cast<unsigned>(date_of(in).day())); }

template <int64_t unit, int64_t cycle>
bool clock_field(const Operands& in) {
  return in.give_int(floor_mod(local_of(in), cycle) / unit);
}

bool weekday(const Operands& in) {
  return in.give_int(floor_mod(local_of(in) - civil::kFirstMonday, civil::kWeek) / civil::kDay + 1);
}

// The second argument of floor, period_end, from_epoch and to_epoch is a period.

bool in_months(const Call& call) { return call.arguments[1] == kInt; }

Period period_of(const Call& call, int64_t length) {
  return in_months(call) ? Period{.months = length} : Period{.ticks = length};
}

std::optional<std::string> fault_of_period(const Call& call, int64_t length) {
  const Precision precision = call.zone.precision();
  if (length <= 0) return "the duration must be positive";
  if (length > (in_months(call) ? 9999 * 12 : precision.max_span())) {
    return fmt::format("the duration must be at most {}",
                       (in_months(call) ? kMicros : precision).max_span_text());
  }
  return std::nullopt;
}

template <Body body>
bool checking_period(const Operands& in) {
  const auto fault = fault_of_period(in.call, in.integer(1));
  return fault ? in.fail(*fault) : body(in);
}

template <Body body>
void bind_with_period(Binding& binding, bool can_fail) {
  const auto length = binding.constant(1);
  if (!length) return binding.use<checking_period<body>>(true);
  binding.error = fault_of_period(binding.call, length->integer);
  binding.use<body>(can_fail);
}

int64_t start_of_period(const Operands& in) {
  return in.call.zone.floor(in.integer(0), period_of(in.call, in.integer(1)));
}

bool floor_time(const Operands& in) { return in.give_exact(start_of_period(in)); }
bool floor_time_in_range(const Operands& in) { return in.give_int(start_of_period(in)); }

bool period_end(const Operands& in) {
  return in.give_exact(in.call.zone.period_end(in.integer(0), period_of(in.call, in.integer(1))));
}

bool to_epoch(const Operands& in) { return in.give_int(floor_div(in.integer(0), in.integer(1))); }

bool int_from_epoch(const Operands& in) { return in.give_exact(in.exact(0) * in.integer(1)); }

constexpr int kCountScale = 19;  // Leaves room for every count that gives a time.

// `count` has kCountScale decimals.
std::optional<Int128> scaled_ticks(const Operands& in, std::optional<Int128> count) {
  Int128 scaled = 0;
  if (!count || __builtin_mul_overflow(*count, in.exact(1), &scaled)) return std::nullopt;
  return scaled;
}

bool float_from_epoch(const Operands& in) {
  if (in.call.zone.precision().is_nanos()) {
    // As it is written: the float nearest to 1700000000.123 lies 93 ns below that.
    const auto scaled = scaled_ticks(in, float_to_decimal(in.real(0), kCountScale));
    if (scaled) return in.give_exact(divide_rounding(*scaled, kPowersOfTen[kCountScale]));
  }
  return in.give_nearest(static_cast<long double>(in.integer(1)) * in.real(0));
}

bool decimal_from_epoch(const Operands& in) {
  const auto scaled =
      scaled_ticks(in, rescale(in.decimal(0), in.call.arguments[0].scale, kCountScale));
  if (!scaled) return in.overflow();
  const Precision precision = in.call.zone.precision();
  if (*scaled % kPowersOfTen[kCountScale] != 0 && !precision.drops_digits()) {
    return in.fail(fmt::format("the time {}", precision.too_fine()));
  }
  return in.give_exact(floor_div(*scaled, kPowersOfTen[kCountScale]));
}

// A conversion can make a few hundred bytes, so this keeps results far below kMaxText.
constexpr size_t kMaxFormat = 4096;

std::optional<std::string> fault_of_format(Function function, std::string_view format) {
  if (format.size() > kMaxFormat) {
    return fmt::format("a time format has at most {} bytes", kMaxFormat);
  }
  return function == Function::FormatTime ? std::nullopt : fault_of_time_format(format);
}

template <Body body>
bool checking_format(const Operands& in) {
  const auto fault = fault_of_format(in.call.function, in.text(1));
  return fault ? in.fail(*fault) : body(in);
}

template <Body body>
void bind_with_format(Binding& binding, bool can_fail) {
  const auto format = binding.constant(1);
  if (!format) return binding.use<checking_format<body>>(true);
  binding.error = fault_of_format(binding.call.function, format->text.view());
  binding.use<body>(can_fail);
}

bool write_formatted(const Operands& in) {
  return in.give_copy(format_time(in.integer(0), in.text(1), in.call.zone));
}

bool give_written(const Operands& in, WrittenTime written) {
  const Zone& zone = in.call.zone;
  const auto time = instant_of(written, zone);
  if (!time) return in.fail("the time " + why_no_instant(written, zone));
  if (written.is_local) {
    if (const auto change = clock_change_over(written.micros, zone)) {
      in.scratch.guessed.add(written.micros, *change);
    }
  }
  return in.give_int(*time);
}

bool read_formatted(const Operands& in) {
  const auto time = read_time(in.text(0), in.text(1), in.call.zone);
  return time ? give_written(in, *time) : in.fail("the text is not a time in that format");
}

bool read_iso(const Operands& in) {
  const auto time = read_iso_time(without_outer_space(in.text(0)), in.call.zone);
  return time ? give_written(in, *time)
              : in.fail("the text is not a time like 2024-01-31T09:30:00");
}

}  // namespace

void bind_year(Binding& binding) { binding.use<year>(); }
void bind_month(Binding& binding) { binding.use<month>(); }
void bind_day(Binding& binding) { binding.use<day>(); }
void bind_hour(Binding& binding) { binding.use<clock_field<civil::kHour, civil::kDay>>(); }
void bind_minute(Binding& binding) { binding.use<clock_field<civil::kMinute, civil::kHour>>(); }
void bind_second(Binding& binding) { binding.use<clock_field<civil::kSecond, civil::kMinute>>(); }
void bind_weekday(Binding& binding) { binding.use<weekday>(); }
void bind_period_end(Binding& binding) { bind_with_period<period_end>(binding, true); }
void bind_to_epoch(Binding& binding) { bind_with_period<to_epoch>(binding, false); }
void bind_format_time(Binding& binding) { bind_with_format<write_formatted>(binding, false); }

void bind_floor_time(Binding& binding) {
  bind_with_period<floor_time>(binding, true);
  const auto length = binding.constant(1);
  if (!length || binding.error) return;
  const Period period = period_of(binding.call, length->integer);
  const int64_t first = binding.call.zone.precision().times().first;
  if (binding.call.zone.floor(first, period) == first) binding.use<floor_time_in_range>();
}

void bind_parse_time(Binding& binding) {
  if (binding.call.arguments.size() == 1) return binding.use<read_iso>(true);
  bind_with_format<read_formatted>(binding, true);
}

void bind_from_epoch(Binding& binding) {
  if (binding.kind(0) == TypeKind::Int) return bind_with_period<int_from_epoch>(binding, true);
  if (binding.kind(0) == TypeKind::Float) return bind_with_period<float_from_epoch>(binding, true);
  bind_with_period<decimal_from_epoch>(binding, true);
}

}  // namespace flowjit::scalars
