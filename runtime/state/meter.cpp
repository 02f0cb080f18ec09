#include "runtime/state/meter.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace flowjit::state {
namespace {

// A large table is probed at random, so with small pages most probes miss the TLB. Blocks from this
// size up are mappings of whole huge pages, which also grow without being copied.
constexpr size_t kHugePage = size_t{2} << 20;

size_t whole_pages(size_t size) { return (size + kHugePage - 1) / kHugePage * kHugePage; }

void* grow_mapping(void* memory, size_t old_size, size_t new_size) {
  const bool is_mapped = old_size >= kHugePage;
  void* const mapping =
      is_mapped ? mremap(memory, whole_pages(old_size), whole_pages(new_size), MREMAP_MAYMOVE)
                : mmap(nullptr, whole_pages(new_size), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (is_mapped) return mapping;
  madvise(mapping, whole_pages(new_size), MADV_HUGEPAGE);
  if (memory != nullptr) std::memcpy(mapping, memory, old_size);
  std::free(memory);
  return mapping;
}

}  // namespace

void* resize(void* memory, size_t old_size, size_t new_size, Meter& meter) {
  void* const resized = new_size < kHugePage ? std::realloc(memory, new_size)
                                             : grow_mapping(memory, old_size, new_size);
  if (resized == nullptr) throw std::bad_alloc();
  meter.bytes += new_size - old_size;
  return resized;
}

void release(void* memory, size_t size, Meter& meter) {
  if (size < kHugePage) {
    std::free(memory);
  } else {
    munmap(memory, whole_pages(size));
  }
  meter.bytes -= size;
}

}  // namespace flowjit::state
