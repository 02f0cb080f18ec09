#pragma once

#include <cstdint>
#include <string_view>

namespace flowjit::io {

// Whether `value`, which was read from `text`, prints as that. 007, +5, 1.50 and 1e3 do not.
bool prints_as(int64_t value, std::string_view text);
bool prints_as(double value, std::string_view text);

}  // namespace flowjit::io
