#include "io/checksum.h"

#define ZLIB_CONST
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <string>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace flowjit::io {
namespace {

uint32_t zlib_checksum(uint32_t sum, const void* bytes, size_t size) {
  return size == 0 ? sum : crc32_z(sum, static_cast<const Bytef*>(bytes), size);
}

#ifdef __x86_64__
constexpr size_t kFoldedBlock = 64;

// Every byte of a checkpointed input passes here on one thread, and zlib alone would cost a quarter
// of what parsing does. So whole blocks are first folded into one that has the same CRC.
[[gnu::target("pclmul")]] uint32_t folded_checksum(uint32_t sum, std::string_view blocks) {
  // x^(512 - 32) and x^(512 + 32) modulo the polynomial, with their bits reflected.
  const __m128i powers = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  __m128i lanes[4];
  std::memcpy(lanes, blocks.data(), kFoldedBlock);
  lanes[0] ^= _mm_cvtsi32_si128(static_cast<int>(~sum));
  for (size_t at = kFoldedBlock; at < blocks.size(); at += kFoldedBlock) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      lanes[i] = _mm_clmulepi64_si128(lanes[i], powers, 0x00) ^
                 _mm_clmulepi64_si128(lanes[i], powers, 0x11) ^
                 _mm_loadu_si128(reinterpret_cast<const __m128i*>(&blocks[at]) + i);
    }
  }
  const __m128i folded[] = {lanes[0], lanes[1], lanes[2], lanes[3]};
  return zlib_checksum(UINT32_MAX, folded, kFoldedBlock);
}
#endif

}  // namespace

uint32_t extend_checksum(uint32_t sum, std::string_view bytes) {
#ifdef __x86_64__
  if (bytes.size() >= 2 * kFoldedBlock && __builtin_cpu_supports("pclmul")) {
    const size_t size = bytes.size() - bytes.size() % kFoldedBlock;
    sum = folded_checksum(sum, bytes.substr(0, size));
    bytes.remove_prefix(size);
  }
#endif
  return zlib_checksum(sum, bytes.data(), bytes.size());
}

PageReader pages_of(int descriptor) {
  return [descriptor](int64_t offset, std::span<char> page) {
    return pread(descriptor, page.data(), page.size(), offset) == std::ssize(page);
  };
}

std::optional<uint32_t> sampled_checksum(const PageReader& read, int64_t size, int64_t pages,
                                         int64_t page) {
  uint32_t sum = 0;
  std::string bytes;
  for (int64_t i = 0; i < pages && i * page < size; ++i) {
    const int64_t at = size <= pages * page ? i * page : (size - page) * i / (pages - 1);
    bytes.resize(std::min(page, size - at));
    if (!read(at, bytes)) return std::nullopt;
    sum = extend_checksum(sum, bytes);
  }
  return sum;
}

}  // namespace flowjit::io
