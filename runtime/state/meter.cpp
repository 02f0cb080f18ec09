#include "runtime/state/meter.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace flowjit::state {
namespace {

// A large table is probed at random, so with small pages most probes miss the TLB.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kPage = 4096;
  constexpr size_t kWorthwhile = size_t{4} << 20;
  if (size < kWorthwhile) return;
  const size_t lead = reinterpret_cast<uintptr_t>(memory) % kPage;
  madvise(static_cast<char*>(memory) - lead, size + lead, MADV_HUGEPAGE);
#endif
}

}  // namespace

void* resize(void* memory, size_t old_size, size_t new_size, Meter& meter) {
  void* resized = std::realloc(memory, new_size);
  if (resized == nullptr) throw std::bad_alloc();
  prefer_huge_pages(resized, new_size);
  meter.bytes += new_size - old_size;
  return resized;
}

void release(void* memory, size_t size, Meter& meter) {
  std::free(memory);
  meter.bytes -= size;
}

}  // namespace flowjit::state
