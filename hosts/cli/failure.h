#pragma once

#include <functional>

#include "io/error.h"

namespace flowjit::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;    // Bad data, or a failure while running.
inline constexpr int kWrongUse = 2;  // A wrong query or command line.

// Gives the command's exit status, having shown what it threw. A usage error gives kWrongUse.
int guarded(const std::function<int()>& command);

}  // namespace flowjit::cli
