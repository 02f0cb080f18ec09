#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tests/bench/data.h"

// Some jobs as a C++ programmer would write them for speed. They keep flowjit's promises: any int
// is a key, float sums are compensated, and a late row stops the run.
namespace bench::by_hand {

struct Result {
  int64_t key;
  int64_t window_start;
  double total;
  int64_t n;
};

using Receiver = std::function<void(std::span<const Result>)>;

void count_or_timeout(const Table& events, int64_t count, int64_t timeout,
                      const Receiver& receiver);
void tumble(const Table& events, int64_t size, const Receiver& receiver);
// A value over `large` straight after one under `small`, and at most `memory` later.
void small_then_large(const Table& events, double small, double large, int64_t memory,
                      const Receiver& receiver);
void views_by_campaign(const Table& events, const Table& ads, int64_t size,
                       const Receiver& receiver);

}  // namespace bench::by_hand
