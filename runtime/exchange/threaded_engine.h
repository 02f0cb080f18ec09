#pragma once

#include <memory>

#include "runtime/engine.h"
#include "runtime/exchange/code.h"

namespace flowjit::exchange {

// An engine that is one machine on the caller's thread, until it gets rows enough to pay for more.
// `variants`, and what `code` names, must outlive it.
std::unique_ptr<Engine> start_threaded(const Code& code, const Variants& variants,
                                       const Threading& threading, Effects& effects);

}  // namespace flowjit::exchange
