#pragma once

#include <deque>
#include <span>
#include <vector>

#include "flowjit/arrow.h"
#include "tests/properties/scenario.h"

namespace flowjit::properties {

// Rows of `input_columns` as an Arrow struct array. A column without nulls has no validity buffer.
class ArrowBatch {
 public:
  // The columns start `offset` values into their buffers.
  ArrowBatch(std::span<const Event> rows, int64_t offset);
  ArrowBatch(const ArrowBatch&) = delete;
  ArrowBatch& operator=(const ArrowBatch&) = delete;

  ArrowSchema schema{};
  ArrowArray array{};

 private:
  struct Child {
    std::string format;
    std::vector<uint8_t> validity;
    std::vector<int64_t> words;
    std::string text;
    const void* buffers[3]{};
    ArrowSchema schema{};
    ArrowArray array{};
  };

  void add_column(std::span<const Event> rows, size_t column, int64_t offset);

  std::deque<Child> children_;
  std::vector<ArrowSchema*> schemas_;
  std::vector<ArrowArray*> arrays_;
  const void* no_validity_ = nullptr;
};

}  // namespace flowjit::properties
