#include "base/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

namespace flowjit {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

constexpr size_t kPage = 4096;

size_t whole_pages(size_t size) { return (size + kHugePage - 1) / kHugePage * kHugePage; }

// Columns that are written side by side would all want the same few lines of the cache if they
// started at the same place in a page. So each starts a little way into its mapping.
size_t next_colour() {
  constexpr size_t kLine = 64;
  static std::atomic<size_t> blocks;
  return blocks.fetch_add(1, std::memory_order_relaxed) * kLine % kPage;
}

size_t colour_of(const void* block) { return reinterpret_cast<uintptr_t>(block) % kPage; }
size_t mapped_size(size_t size, Reuse reuse) {
  return whole_pages(size + (reuse == Reuse::Likely ? kPage : 0));
}

// No thread waits for its lock, which a fork may have caught held.
class FreedMappings {
 public:
  void* take(size_t size) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (size_t index = lock ? count_ : 0; index-- > 0;) {
      if (kept_[index].size == size) return remove(index).memory;
    }
    return nullptr;
  }

  bool keep(void* memory, size_t size) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || size > kMostBytes || madvise(memory, size, MADV_FREE) != 0) return false;
    while (bytes_ + size > kMostBytes) {
      const Mapping oldest = remove(0);
      munmap(oldest.memory, oldest.size);
    }
    kept_[count_++] = {memory, size};
    bytes_ += size;
    return true;
  }

 private:
  static constexpr size_t kMostBytes = size_t{512} << 20;

  struct Mapping {
    void* memory;
    size_t size;
  };

  Mapping remove(size_t index) {
    const Mapping removed = kept_[index];
    std::shift_left(kept_.begin() + index, kept_.begin() + count_--, 1);
    bytes_ -= removed.size;
    return removed;
  }

  std::mutex mutex_;
  std::array<Mapping, kMostBytes / kHugePage> kept_{};  // The oldest first.
  size_t count_ = 0;
  size_t bytes_ = 0;
};

constinit FreedMappings freed_mappings;

void* map_block(size_t size, Reuse reuse) {
  if (void* const kept = reuse == Reuse::Likely ? freed_mappings.take(size) : nullptr) return kept;
  void* const mapping =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  madvise(mapping, size, MADV_HUGEPAGE);
  return mapping;
}

}  // namespace

void* grow_block(void* block, size_t old_size, size_t new_size, Reuse reuse) {
  if (new_size < kHugePage) {
    void* const grown = std::realloc(block, new_size);
    if (grown == nullptr) throw std::bad_alloc();
    return grown;
  }
  if (old_size >= kHugePage) {
    void* const moved =
        mremap(static_cast<char*>(block) - colour_of(block), mapped_size(old_size, reuse),
               mapped_size(new_size, reuse), MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) throw std::bad_alloc();
    return static_cast<char*>(moved) + colour_of(block);
  }
  char* const mapping = static_cast<char*>(map_block(mapped_size(new_size, reuse), reuse)) +
                        (reuse == Reuse::Likely ? next_colour() : 0);
  if (block != nullptr) std::memcpy(mapping, block, old_size);
  std::free(block);
  return mapping;
}

void free_block(void* block, size_t size, Reuse reuse) {
  if (size < kHugePage) return std::free(block);
  void* const mapping = static_cast<char*>(block) - colour_of(block);
  if (reuse == Reuse::Never || !freed_mappings.keep(mapping, mapped_size(size, reuse))) {
    munmap(mapping, mapped_size(size, reuse));
  }
}

}  // namespace flowjit
