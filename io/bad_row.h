#pragma once

#include <cstdint>
#include <string>

namespace flowjit::io {

// A row that cannot be read, used or written.
struct BadRow {
  static constexpr int64_t kNoLine = -1;

  int64_t label = 0;
  std::string file;
  int64_t line = kNoLine;  // In an input topic, the offset.
  std::string column;      // Empty, like `value`, if the whole row is at fault.
  std::string value;
  std::string reason;  // A clause: "\"x\" is not an int; to accept it, declare `input ...`".
  std::string text;
};

}  // namespace flowjit::io
