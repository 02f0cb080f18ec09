#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace flowjit::io {

// zlib's CRC-32 of the bytes whose CRC is `sum`, followed by `bytes`.
uint32_t extend_checksum(uint32_t sum, std::string_view bytes);

// The CRC-32 of a file's first `size` bytes if they fit in `pages` pages, and otherwise of that
// many evenly spread ones, the first and last among them. Nothing if the file is shorter.
std::optional<uint32_t> sampled_checksum(int descriptor, int64_t size, int64_t pages, int64_t page);

// How version 1 of a position recognises a file.
inline std::optional<uint32_t> fingerprint(int descriptor, int64_t size) {
  return sampled_checksum(descriptor, size, 64, 4096);
}

}  // namespace flowjit::io
