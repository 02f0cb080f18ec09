#pragma once

#include <memory>
#include <span>

#include "flowjit/arrow.h"
#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// Rows [begin, end) of a decoded chunk, which the array keeps alive.
void export_rows(std::shared_ptr<const Chunk> chunk, std::span<const Field> fields, size_t begin,
                 size_t end, ArrowArray* out);

// Releases its array, unless that has been moved out.
class OwnedArray {
 public:
  OwnedArray() = default;
  explicit OwnedArray(ArrowArray* moved) : array_(*moved) { moved->release = nullptr; }
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;
  ~OwnedArray() { reset(); }

  ArrowArray* reset() {
    if (array_.release != nullptr) array_.release(&array_);
    return &array_;
  }
  const ArrowArray& get() const { return array_; }

 private:
  ArrowArray array_{};
};

}  // namespace flowjit::io
