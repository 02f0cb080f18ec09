#pragma once

#include <cstddef>

namespace flowjit {

// Raw memory whose owner knows its size. A large table is probed at random, so with small pages
// most probes would miss the TLB. Blocks from 2 MiB up are therefore mappings of whole huge pages,
// which also grow without being copied.
enum class Reuse : bool {
  Never,
  // The process keeps a bounded amount of such mappings once they are freed, for the system to take
  // back at will. Clearing a fresh page costs as much as a simple query spends on filling it.
  Likely,
};

// It only grows. It keeps the contents, leaves new bytes unset, and throws bad_alloc.
void* grow_block(void* block, size_t old_size, size_t new_size, Reuse reuse = Reuse::Never);
void free_block(void* block, size_t size, Reuse reuse = Reuse::Never);

}  // namespace flowjit
