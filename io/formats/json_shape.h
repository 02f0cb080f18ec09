#pragma once

#include <cstdint>
#include <vector>

#include "io/formats/chunk.h"

namespace flowjit::io {

// What the lines of a file mostly share: all but their scalars and arrays. A line that has the
// same bytes as a parsed one around valid such values is valid too, and has its fields in the same
// places.
class JsonShape {
 public:
  enum class Part : uint8_t { Value, ObjectBegin, ObjectEnd, End };

  // These record a parsed line of the padded `text`, which must outlive the shape.
  void begin(const char* text, uint32_t at);
  void add(Part part, Span span, int cell);

  // Sets the cells if the line has this shape and no escapes. Otherwise it may have set some.
  bool match(Span line, Cell* cells) const;
  void clear_cells(Cell* cells) const;

 private:
  struct Step {
    uint64_t head;  // Of the bytes before the part, the first eight at most.
    uint64_t head_mask;
    uint32_t begin;
    uint32_t size;
    int cell;
    Part part;
  };

  const char* text_ = nullptr;
  uint32_t at_ = 0;
  std::vector<Step> steps_;
};

}  // namespace flowjit::io
