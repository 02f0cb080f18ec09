#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "base/arithmetic.h"
#include "base/type.h"

namespace flowjit {

// Both ends count.
struct TimeRange {
  int64_t first;
  int64_t last;

  constexpr bool holds(Int128 time) const { return first <= time && time <= last; }
  constexpr int64_t clamp(int64_t time) const { return std::clamp(time, first, last); }
};

// The tick that a query's times and durations count, and what becomes of finer digits.
class Precision {
 public:
  enum Kind : uint8_t {
    Micros,       // A value with finer digits is refused.
    DropsDigits,  // `precision us`
    Nanos,
  };

  constexpr Precision(Kind kind = Micros) : kind_(kind) {}
  friend bool operator==(Precision, Precision) = default;

  constexpr bool is_nanos() const { return kind_ == Nanos; }
  constexpr bool drops_digits() const { return kind_ == DropsDigits; }
  constexpr int digits() const { return is_nanos() ? 9 : 6; }  // Of a second.

  constexpr int64_t microsecond() const { return is_nanos() ? 1000 : 1; }
  constexpr int64_t second() const { return 1'000'000 * microsecond(); }
  constexpr int64_t day() const { return 86'400 * second(); }

  constexpr TimeRange times() const {
    return is_nanos() ? TimeRange{-9'214'560'000'000'000'000, 9'214'646'399'999'999'999}
                      : TimeRange{-62'135'596'800'000'000, 253'402'300'799'999'999};
  }
  constexpr const char* years() const {
    return is_nanos() ? "the years 1678 to 2261" : "the years 1 to 9999";
  }

  // The longest duration that a stage takes. In microseconds, a time and many of these fit in 64
  // bits. In nanoseconds they do not: see plan::event_time_range.
  constexpr int64_t max_span() const {
    return is_nanos() ? 36'600 * day() : times().last - times().first;
  }
  constexpr const char* max_span_text() const {
    return is_nanos() ? "100 years, as the query counts in nanoseconds" : "9,999 years";
  }

  // Beyond every timer, and short of kAfterAll.
  constexpr int64_t last_watermark() const {
    return is_nanos() ? kAfterAll - day() : times().last + 4 * max_span();
  }

  // Rounded down.
  constexpr int64_t to_micros(int64_t ticks) const {
    return is_nanos() ? floor_div<int64_t>(ticks, 1000) : ticks;
  }
  constexpr Int128 to_nanos(int64_t ticks) const { return Int128{ticks} * (1000 / microsecond()); }
  // Nothing if digits would be lost unasked.
  constexpr std::optional<Int128> from_nanos(Int128 nanos) const {
    if (is_nanos()) return nanos;
    if (!drops_digits() && nanos % 1000 != 0) return std::nullopt;
    return floor_div<Int128>(nanos, 1000);
  }
  // The same, and nothing if it is too long for 64 bits.
  constexpr std::optional<int64_t> duration_of(std::optional<Int128> nanos) const {
    const std::optional<Int128> ticks = nanos ? from_nanos(*nanos) : std::nullopt;
    if (!ticks || *ticks != static_cast<int64_t>(*ticks)) return std::nullopt;
    return static_cast<int64_t>(*ticks);
  }

  // Follows the value in a message.
  constexpr const char* too_fine() const {
    return is_nanos() ? "has digits finer than a nanosecond; to drop them, declare `precision us`"
                      : "has digits finer than a microsecond; declare `precision ns` to keep "
                        "them, or `precision us` to drop them";
  }

 private:
  Kind kind_;
};

inline constexpr Precision kMicros{Precision::Micros};
inline constexpr Precision kNanos{Precision::Nanos};

// The nearest number that has 64 bits, so that a time beyond them is before all or after all.
constexpr int64_t saturated(Int128 value) {
  return static_cast<int64_t>(std::clamp<Int128>(value, kBeforeAll, kAfterAll));
}

}  // namespace flowjit
