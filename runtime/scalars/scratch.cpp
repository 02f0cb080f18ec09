#include <algorithm>

#include "runtime/scalars/scalar.h"

// Blocks lie end to end on one line of positions. `used_` is the first free position, and lies in
// the block `current_` or at its end.
namespace flowjit {

char* Scratch::allocate(size_t size) {
  constexpr size_t kSmallestBlock = size_t{16} << 10;
  const auto end_of = [](const Block& block) { return block.start + block.size; };
  if (blocks_.empty() || used_ + size > end_of(blocks_[current_])) {
    const size_t next = blocks_.empty() ? 0 : current_ + 1;
    const size_t start = blocks_.empty() ? 0 : end_of(blocks_[current_]);
    if (next == blocks_.size() || blocks_[next].size < size) {
      const size_t block_size = std::max(size, kSmallestBlock);
      Block block{std::make_unique_for_overwrite<char[]>(block_size), start, block_size};
      blocks_.resize(next);
      blocks_.push_back(std::move(block));
    }
    current_ = next;
    used_ = start;
  }
  char* bytes = blocks_[current_].bytes.get() + (used_ - blocks_[current_].start);
  used_ += size;
  return bytes;
}

Text Scratch::keep(std::string_view text) {
  char* bytes = allocate(text.size());
  std::copy(text.begin(), text.end(), bytes);
  return {bytes, text.size()};
}

size_t Scratch::mark() const { return used_; }

void Scratch::release(size_t mark) {
  used_ = mark;
  while (current_ > 0 && blocks_[current_].start >= mark) --current_;
}

}  // namespace flowjit
