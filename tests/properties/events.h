#pragma once

#include "tests/properties/random.h"
#include "tests/properties/scenario.h"

namespace flowjit::properties {

// Rows' times and the query's durations are small multiples of one tick, so that rows often fall
// on boundaries, and a microsecond to either side.
struct Timeline {
  const char* zone = "UTC";
  int64_t origin = 0;
  int64_t tick_count = 1;  // A tick is this many of `tick_unit`.
  const char* tick_unit = "s";
  int64_t tick = 1'000'000;

  static Timeline pick(Random& random);
  std::string duration(int64_t ticks) const;
};

struct Traffic {
  int64_t rows = 0;
  int64_t keys = 1;
  int rows_per_tick = 1;
  int disorder = 0;  // In percent of rows, as are the next three.
  int nulls = 0;
  int non_finite = 0;
  int interruptions = 0;         // Moves of the clock or the watermark, and pauses.
  bool has_wide_floats = false;  // So that a sum shows the order of its terms.
  bool has_bursts = false;       // Between interruptions, each input's rows come together.

  static Traffic pick(Random& random);
  // Long enough for two inputs to go through their merged loop.
  void come_in_bursts(int64_t count) {
    rows = count;
    interruptions = 0;
    has_bursts = true;
  }
};

// Fills in the scenario's events. An input named "lookup" is a table.
void generate_events(Scenario& scenario, const Timeline& timeline, const Traffic& traffic,
                     Random& random);

}  // namespace flowjit::properties
