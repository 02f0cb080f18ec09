#pragma once

#include <cstddef>
#include <optional>

#include "compiler/plan/plan.h"

namespace flowjit::lower {

// For `window ... each best = max(x) | where x == best`, or the same with `min`: the index of that
// aggregate. A row that is not at the extreme when it comes will never be, so it need not be held.
std::optional<size_t> filtered_extreme(const plan::Window& window, const plan::Filter& filter);

}  // namespace flowjit::lower
