#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "io/formats/chunk.h"

namespace flowjit::io {

// Splits the lines of a rewound chunk into pairs: `level=info msg="a \"b\"" cached`.
class LogfmtScanner {
 public:
  // Gives the cell that a key's values go to, or -1. Only a bad line may change its answers.
  using FindCell = std::function<int(const std::string& key)>;

  LogfmtScanner(Chunk& chunk, FindCell find_cell);

  // Sets the cells of the keys that the line has. Returns what is wrong with it, or null.
  const char* scan(Span span, Cell* cells);

 private:
  struct Key {
    std::string_view name;
    int cell = -1;
    Key* next = nullptr;  // The one that followed it last, which is tried first.
  };

  const char* split(std::string_view line, Cell* cells);
  Key* key_named(std::string_view name);

  Chunk& chunk_;
  FindCell find_cell_;
  Cell true_;
  Key start_;
  std::unordered_map<std::string_view, Key> keys_;
};

}  // namespace flowjit::io
