#include "runtime/state/text_arena.h"

#include <algorithm>

namespace flowjit::state {

void TextArena::add_chunk() {
  const size_t bytes = std::clamp<size_t>(2 * chunk_bytes_, 512, size_t{2} << 20);
  next_ = chunks_.emplace_back().reserve(bytes);
  end_ = next_ + bytes;
  chunk_bytes_ = bytes;
}

void TextArena::start_again() {
  chunks_.erase(chunks_.begin(), chunks_.end() - 1);
  free_ = {};
  next_ = end_ - chunk_bytes_;
}

}  // namespace flowjit::state
