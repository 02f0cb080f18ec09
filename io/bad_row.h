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
  int64_t item = 0;  // How many items of a JSON array start before it on its line.
};

// What follows the line in a message.
inline std::string item_suffix(int64_t item) {
  return item == 0 ? "" : " (item " + std::to_string(item + 1) + ")";
}

}  // namespace flowjit::io
