#pragma once

// Under sanitizers these tests take ten times as long, so they do less.
#ifdef FLOWJIT_SANITIZED
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif
