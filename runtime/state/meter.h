#pragma once

#include <cstddef>

#include "base/pages.h"
#include "runtime/state/text_arena.h"

namespace flowjit::state {

// The heap memory that one stage's state holds.
struct Meter {
  size_t bytes = 0;
  TextArena texts;
};

// Metered raw memory. `resize` only grows. It keeps the contents, leaves new bytes unset and throws
// bad_alloc.
inline void* resize(void* memory, size_t old_size, size_t new_size, Meter& meter) {
  void* const resized = grow_block(memory, old_size, new_size);
  meter.bytes += new_size - old_size;
  return resized;
}

inline void release(void* memory, size_t size, Meter& meter) {
  free_block(memory, size);
  meter.bytes -= size;
}

}  // namespace flowjit::state
