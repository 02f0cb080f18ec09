#pragma once

#include <cstddef>

namespace flowjit::state {

// The bytes of heap memory that one stage's state holds.
struct Meter {
  size_t bytes = 0;
};

// Metered raw memory. `resize` only grows. It keeps the contents, leaves new bytes unset and throws
// bad_alloc.
void* resize(void* memory, size_t old_size, size_t new_size, Meter& meter);
void release(void* memory, size_t size, Meter& meter);

}  // namespace flowjit::state
