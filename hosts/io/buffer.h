#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace flowjit::io {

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

}  // namespace flowjit::io
