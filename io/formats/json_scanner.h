#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/formats/chunk.h"

namespace flowjit::io {

// Splits JSON objects into the values of their fields. A thread uses one at a time.
class JsonScanner {
 public:
  // What the field holds; or Parent, for the object `a` that a field written "a.b" belongs in.
  enum class Want : uint8_t { Value, Null, Object, Parent };
  // In place of -1, for a null where any other value must be asked about.
  static constexpr int kOnlyNull = -2;
  // Gives the cell that the field "a.b.c" goes to, or -1. It must not change its answers.
  using FindCell = std::function<int(const std::string& path, Want want)>;

  // `chunk` is rewound.
  JsonScanner(Chunk& chunk, FindCell find_cell);
  ~JsonScanner();

  // Sets the cells of the fields that the object has. Returns what is wrong with it, or null.
  const char* scan(Span span, Cell* cells);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace flowjit::io
