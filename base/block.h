#pragma once

#include <algorithm>
#include <utility>

#include "base/pages.h"

namespace flowjit {

// Like a Buffer, for values that may fill many pages.
template <typename T>
class Block {
 public:
  explicit Block(Reuse reuse = Reuse::Never) : reuse_(reuse) {}
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    std::swap(reuse_, other.reuse_);
    return *this;
  }
  ~Block() { free_block(data_, capacity_ * sizeof(T), reuse_); }

  // Keeps the contents.
  T* reserve(size_t count) {
    if (count > capacity_) {
      count = std::max(count, capacity_ + capacity_ / 2);
      data_ = static_cast<T*>(grow_block(data_, capacity_ * sizeof(T), count * sizeof(T), reuse_));
      capacity_ = count;
    }
    return data_;
  }
  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  size_t capacity_ = 0;
  Reuse reuse_ = Reuse::Never;
};

}  // namespace flowjit
