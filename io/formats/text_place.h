#pragma once

#include <bit>
#include <cstdint>

namespace flowjit::io {

// Where a row starts in its file. A JSON array may have many items on a line, and each row needs a
// label of its own.
struct TextPlace {
  static constexpr int kBits = 38;

  int64_t line = 1;
  int64_t item = 0;  // How many start before it on that line.

  // The line itself if it can be. Otherwise a flag, the width of `item`, and both numbers.
  int64_t packed() const {
    const int width = std::bit_width(static_cast<uint64_t>(item));
    if (item == 0 || width + std::bit_width(static_cast<uint64_t>(line)) > kNumberBits) return line;
    return kFlag | int64_t{width} << kNumberBits | line << width | item;
  }

  static TextPlace unpack(int64_t packed) {
    if ((packed & kFlag) == 0) return {packed};
    const int64_t width = (packed >> kNumberBits) & 31;
    const int64_t numbers = packed & ((int64_t{1} << kNumberBits) - 1);
    return {numbers >> width, numbers & ((int64_t{1} << width) - 1)};
  }

 private:
  static constexpr int kNumberBits = 32;
  static constexpr int64_t kFlag = int64_t{1} << (kBits - 1);
};

}  // namespace flowjit::io
