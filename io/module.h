#pragma once

#include <string_view>

namespace flowjit::io {

// Loads libflowjit_NAME.so, which is installed with the command, and finds its `entry`. Throws if
// it cannot, naming `what` needs it.
void* load_module(std::string_view name, const char* entry, std::string_view what);

}  // namespace flowjit::io
