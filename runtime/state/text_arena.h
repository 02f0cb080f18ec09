#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "base/block.h"

namespace flowjit::state {

// Room for the texts that do not fit in their records. Those of a usual length lie side by side,
// with no headers, and a freed one's place goes to the next of its size.
class TextArena {
 public:
  static size_t room_for(size_t size) { return (size + kStep - 1) / kStep * kStep; }

  char* allocate(size_t size) {
    const size_t room = room_for(size);
    if (room > kLongest) return static_cast<char*>(grow_block(nullptr, 0, room));
    Free*& first = free_[room / kStep];
    if (first == nullptr && static_cast<size_t>(end_ - next_) < room) add_chunk();
    ++held_;
    return first != nullptr ? reinterpret_cast<char*>(std::exchange(first, first->next))
                            : std::exchange(next_, next_ + room);
  }

  void free(char* text, size_t size) {
    const size_t room = room_for(size);
    if (room > kLongest) return free_block(text, room);
    free_[room / kStep] = new (text) Free{free_[room / kStep]};
    if (--held_ == 0) start_again();
  }

 private:
  static constexpr size_t kStep = 8;
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kLongest = 24;  // So that most texts are watched.
#else
  static constexpr size_t kLongest = 128;
#endif

  struct Free {
    Free* next;
  };

  void add_chunk();
  void start_again();

  std::array<Free*, kLongest / kStep + 1> free_{};
  std::vector<Block<char>> chunks_;
  size_t chunk_bytes_ = 0;  // Of the last.
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t held_ = 0;
};

}  // namespace flowjit::state
