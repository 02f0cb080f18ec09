#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace flowjit::io {

// A saved position is its kind, a version, and then numbers (8 bytes, little-endian) and texts (a
// number of bytes, and those). Checkpoints hold them, so every version must stay readable.
class PositionWriter {
 public:
  explicit PositionWriter(std::string_view kind);
  PositionWriter& number(int64_t value);
  PositionWriter& text(std::string_view value);
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class PositionReader {
 public:
  PositionReader(std::string_view bytes, std::string_view kind);
  int64_t version() const { return version_; }
  int64_t number();
  // One in [0, most].
  int64_t number(int64_t most);
  size_t count() { return number(static_cast<int64_t>(rest_.size())); }
  bool flag() { return number(1) != 0; }
  char character() { return static_cast<char>(number(127)); }
  std::string text();

 private:
  std::string_view bytes(size_t size);

  std::string_view rest_;
  int64_t version_ = 0;
};

}  // namespace flowjit::io
