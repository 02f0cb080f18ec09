#pragma once

namespace flowjit::cli {

// While one lives, SIGINT and SIGTERM only ask the run to stop, and wake it if it waits. Another
// one, a second or more later, ends the process.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static bool received();
  // As a shell gives for a process that the first signal has killed.
  static int exit_status();
};

// Makes a closed pipe and a file past its size limit fail the write, rather than kill the process.
void ignore_write_signals();

}  // namespace flowjit::cli
