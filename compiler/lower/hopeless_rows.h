#pragma once

#include <string>
#include <vector>

#include "compiler/plan/plan.h"

namespace flowjit::lower {

// A condition on the rows of `window ... each` that can only get harder as the window grows, such
// as `x >= 0.9 * best` for `best = max(x)`. A row that fails it when it comes need not be held.
struct RisingBar {
  plan::ExprPtr condition;
  plan::ColumnId column;  // The one result of the window that it reads,
  size_t aggregate;       // which is this `min` or `max`.
  bool is_on_operand;     // If the aggregate is null, so is what is compared with it.
  std::string failing_rows;
};

// Among the parts of the filter that follows the window.
std::vector<RisingBar> rising_bars(const plan::Plan& plan, const plan::Window& window,
                                   const plan::Filter& filter);

}  // namespace flowjit::lower
