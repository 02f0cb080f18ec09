#pragma once

#include <cstdint>

namespace flowjit {

// Bytes [begin, end) of one of a query's source files.
struct Span {
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

}  // namespace flowjit
