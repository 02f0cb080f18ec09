#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "base/calendar.h"

namespace flowjit::operators {

// [start, end), ordered as windows close.
struct Bounds {
  int64_t end = 0;
  int64_t start = 0;

  friend auto operator<=>(const Bounds&, const Bounds&) = default;
};

// Where the windows of tumble, hop and cumulate lie.
struct WindowGrid {
  enum class Kind : uint8_t { Tumble, Hop, Cumulate };

  Kind kind = Kind::Tumble;
  Zone zone;
  Period size;
  Period slide;
  int64_t offset = 0;

  // Whether a window that starts later never ends earlier. Days that hop by the hour break this
  // where the clock goes back.
  bool is_ordered() const;

  // Sets `windows` to those that cover `time`, by start and then end. Returns the times around it
  // that have the same ones.
  Bounds covering(int64_t time, std::vector<Bounds>& windows) const;

  // These three need `is_ordered`.
  Bounds first_ending_after(int64_t time) const;
  Bounds following(Bounds window) const;
  // The times around `time` that have the same windows, and the end of the last of those.
  Bounds slice(int64_t time, int64_t& last_end) const;

 private:
  Bounds hop_at(int64_t start) const;
  Bounds hop_before(Bounds window) const;
  int64_t step_offset(int64_t start) const;
  Bounds step_after(int64_t start, int64_t time) const;
};

}  // namespace flowjit::operators
