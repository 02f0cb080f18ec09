#pragma once

#include <array>
#include <chrono>
#include <cstddef>

#include "base/workers.h"

namespace flowjit::exchange {

// Says when an exchange pays, by timing rows. That changes how soon results come, never what they
// are. All times are in nanoseconds.
class Governor {
 public:
  Governor(const Workers& workers, size_t expected_rows)
      : workers_(workers), expected_rows_(expected_rows) {}

  // On one thread. Rows of inputs that are merged cost more to exchange.
  void note_alone(size_t rows, double time, bool are_merged);
  // What threads would have saved so far, and will save from now on. Both are 0 if they would not.
  double saved_so_far() const { return saving_ * rows_; }
  double saving_ahead() const;

  void note_scattering(double cost);
  // `work` is that of the shards together.
  void note_shared(size_t rows, double time, double work);
  // How much slower than one thread the exchange has lately been.
  double loss() const { return -balance_; }
  void note_gathering(double cost);

 private:
  using Clock = std::chrono::steady_clock;

  double free_threads();

  const Workers& workers_;
  size_t expected_rows_;
  double rows_ = 0;

  std::array<double, 4> samples_{};  // Of a row's cost.
  size_t sample_count_ = 0;
  double row_cost_ = 0;
  double saving_ = 0;  // For each row.
  double wait_ = 0;    // Before another try.
  double patience_ = 20;
  double balance_ = 0;
  double stake_ = 0;  // What this try has cost.

  Clock::time_point watched_since_;
  std::chrono::nanoseconds job_time_{};
  double busy_helpers_ = 0;
};

}  // namespace flowjit::exchange
