#pragma once

#include <cstdint>

// What stops a process or a match as it runs, in either engine. A message names the key first.
namespace flowjit::plan {

inline constexpr int64_t kMaxAttempts = 2'000'000;
inline constexpr const char* kTooManyAttempts =
    "the pattern has more than 2,000,000 open attempts; give it a (shorter) `within`, a narrower "
    "first step, or a finer key";

inline constexpr int64_t kMaxElements = 10'000'000;
inline constexpr const char* kTooManyElements =
    "this list or map has more than 10,000,000 elements; `remove` the old ones, `clear` it, or use "
    "a finer key";

inline constexpr const char* kTimerNotLater =
    "a timer's handler set a timer that is not later than `now`, so it would never stop; set a "
    "later time";

}  // namespace flowjit::plan
