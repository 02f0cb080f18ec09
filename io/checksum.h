#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace flowjit::io {

// zlib's CRC-32 of the bytes whose CRC is `sum`, followed by `bytes`.
uint32_t extend_checksum(uint32_t sum, std::string_view bytes);

// Fills `page` from an offset, and tells whether there was that much. The offsets rise.
using PageReader = std::function<bool(int64_t offset, std::span<char> page)>;
PageReader pages_of(int descriptor);

// The CRC-32 of the first `size` bytes if they fit in `pages` pages, and otherwise of that many
// evenly spread ones, the first and last among them. Nothing if there are fewer bytes.
std::optional<uint32_t> sampled_checksum(const PageReader& read, int64_t size, int64_t pages,
                                         int64_t page);

// How version 1 of a position recognises a file.
inline std::optional<uint32_t> fingerprint(const PageReader& read, int64_t size) {
  return sampled_checksum(read, size, 64, 4096);
}

}  // namespace flowjit::io
