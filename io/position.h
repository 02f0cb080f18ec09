#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/type.h"

namespace flowjit::io {

// A saved position is its kind, a version, and then numbers and texts; even a flag is a number.
// Checkpoints hold them, so every version must stay readable.
class PositionWriter : public ByteWriter {
 public:
  explicit PositionWriter(std::string_view kind);
};

std::string_view kind_of_position(std::string_view position);

class PositionReader : private ByteReader {
 public:
  PositionReader(std::string_view bytes, std::string_view kind);
  int64_t version() const { return version_; }

  using ByteReader::at_end;
  using ByteReader::count;
  using ByteReader::expect;
  using ByteReader::number;
  int64_t number(int64_t most) { return number(0, most); }
  bool flag() { return number(1) != 0; }
  char character() { return static_cast<char>(number(127)); }
  Type type() { return read_type(*this); }
  std::string text() { return std::string(ByteReader::text()); }

 private:
  int64_t version_ = 0;
};

}  // namespace flowjit::io
