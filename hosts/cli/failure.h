#pragma once

#include <functional>
#include <stdexcept>

namespace flowjit::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;    // Bad data, or a failure while running.
inline constexpr int kWrongUse = 2;  // A wrong query or command line.

// Ends the command with kWrongUse. Other exceptions end it with kFailed.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Gives the command's exit status, having shown what it threw.
int guarded(const std::function<int()>& command);

// Whether this is a write to a pipe whose reader has gone.
bool is_closed_pipe(const std::exception& error);

}  // namespace flowjit::cli
