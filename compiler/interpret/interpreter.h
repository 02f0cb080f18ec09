#pragma once

#include <memory>

#include "compiler/plan/plan.h"
#include "runtime/engine.h"

namespace flowjit::interpret {

// The plain reading of the language, against which the compiled engine is tested.
std::unique_ptr<Executable> prepare(std::shared_ptr<const plan::Plan> plan);

}  // namespace flowjit::interpret
