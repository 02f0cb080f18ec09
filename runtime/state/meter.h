#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/pages.h"
#include "runtime/state/text_arena.h"

namespace flowjit::state {

// The heap memory that one stage's state holds.
struct Meter {
  void add(size_t more) {
    if (bytes + more > check_at) check_at = check ? check(bytes + more) : SIZE_MAX;
    bytes += more;
  }

  size_t bytes = 0;
  // It throws if so many bytes would pass a limit, and otherwise says when to ask again.
  std::function<size_t(size_t bytes)> check;
  size_t check_at = 0;
  TextArena texts;
};

// Metered raw memory. `resize` only grows. It keeps the contents, leaves new bytes unset and throws
// bad_alloc.
inline void* resize(void* memory, size_t old_size, size_t new_size, Meter& meter) {
  meter.add(new_size - old_size);
  return grow_block(memory, old_size, new_size);
}

inline void release(void* memory, size_t size, Meter& meter) {
  free_block(memory, size);
  meter.bytes -= size;
}

}  // namespace flowjit::state
