#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/chunk.h"
#include "io/formats/text_place.h"

namespace flowjit::io {

// Finds the items of a JSON array by their brackets and quotes alone, so that any thread can parse
// them. It checks what stands between them. Another array may follow the first, as from `cat`.
class ArraySplitter {
 public:
  // What may come next.
  enum class Expect : uint8_t { ItemOrEnd, Item, CommaOrEnd, Anything, Array };

  struct State {
    TextPlace place;
    Expect expect = Expect::Array;
  };

  explicit ArraySplitter(State state) : state_(state) {}

  // Lists the whole items that the padded `text` starts with, and returns the size that it has
  // passed over. The next call's text starts there.
  size_t split(std::string_view text, std::vector<Item>& items);

  bool is_closed() const { return state_.expect == Expect::Array; }
  TextPlace place() const { return state_.place; }

  // Why the last call went no further.
  struct Stop {
    const char* fault = nullptr;  // Otherwise it came to the text's end.
    int64_t line = 0;             // Of the fault, or else of the unfinished item.
    size_t offset = 0;
  };
  const Stop& stop() const { return stop_; }

 private:
  class Pass;

  State state_;
  Stop stop_;
};

}  // namespace flowjit::io
