#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/precision.h"

namespace flowjit {

// A window size, slide or step: whole months or ticks of the zone's clock, never both.
struct Period {
  int64_t ticks = 0;
  int64_t months = 0;

  friend bool operator==(Period, Period) = default;
};

// A time zone, with the precision in which its times count. It is immutable and cheap to copy.
// "Local" values count the ticks that the zone's clock shows, from 1970-01-01 00:00.
class Zone {
 public:
  Zone();  // UTC
  // By its IANA name, such as "Europe/Berlin", or a fixed offset, such as "+05:30".
  static std::optional<Zone> find(std::string_view name);

  Zone with(Precision precision) const;

  Precision precision() const { return precision_; }
  const std::string& name() const;
  bool is_utc() const;
  bool changes_clocks() const;

  int64_t to_local(int64_t time) const;
  // The first instant at which the clock shows `local` or has jumped over it.
  int64_t from_local(int64_t local) const;

  // The latest boundary at or before `time`, and the earliest one after it. Boundaries fall where
  // the clock reaches a multiple of `period`, plus `offset`; whole weeks start on Monday. One that
  // the clock jumps over falls at the jump, and one that it shows twice is two.
  int64_t floor(int64_t time, Period period, int64_t offset = 0) const;
  int64_t period_end(int64_t time, Period period, int64_t offset = 0) const;

  // The end of the hopping window that starts at the boundary `start` of `slide`:
  // - `size` equal to `slide`: the next boundary;
  // - `size` of whole days or months: where the clock first reads `size` more than at the start;
  // - another multiple of `slide`: that many boundaries later;
  // - otherwise `size` later, or at the next boundary if a clock set back puts that later still.
  int64_t hop_end(int64_t start, Period size, Period slide, int64_t offset = 0) const;

  class Rules;
  const Rules& rules() const;

 private:
  std::shared_ptr<const Rules> rules_;  // Null for the default, UTC.
  Precision precision_;
};

}  // namespace flowjit
