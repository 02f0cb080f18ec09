#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace flowjit {

// Asks for memory that is about to be written. If another core has read it since it was last
// written, each store would otherwise wait in turn for that core to give up its copy.
inline void claim(const void* memory, size_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory) + offset;
#ifdef __x86_64__
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
}
inline constexpr size_t kClaimAhead = 1024;

// Room for plain values. Unlike a vector it leaves them uninitialised, so unused room costs
// nothing.
template <typename T>
class Buffer {
 public:
  // Keeps the contents.
  T* reserve(size_t count) {
    if (count > capacity_) grow(count);
    return data();
  }
  T* data() const { return data_.get(); }
  // For the caller to `free`.
  T* release() && { return data_.release(); }
  T& operator[](size_t index) const { return data()[index]; }
  size_t capacity() const { return capacity_; }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };

  [[gnu::noinline]] void grow(size_t count) {
    count = std::max(count, capacity_ + capacity_ / 2);
    T* old = data_.release();
    T* grown = static_cast<T*>(std::realloc(old, count * sizeof(T)));
    data_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = count;
  }

  std::unique_ptr<T, Free> data_;
  size_t capacity_ = 0;
};

}  // namespace flowjit
