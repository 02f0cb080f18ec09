#pragma once

// Under sanitizers these tests take ten times as long, so they do less.
inline constexpr bool kIsSanitized = FLOWJIT_SANITIZED;
