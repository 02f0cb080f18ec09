#pragma once

#include <cstdint>

namespace flowjit::cli {

// How far a run has read, on the status line of a terminal.
class ProgressBar {
 public:
  // Shorter runs show none.
  static constexpr double kQuietSeconds = 0.5;

  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  struct Reading {
    double seconds = 0;
    uint64_t bytes = 0;
    uint64_t total_bytes = 0;
    uint64_t rows = 0;
  };

  void update(const Reading& now);
  void hide();

 private:
  Reading first_;  // A resumed run does not start at 0.
};

}  // namespace flowjit::cli
