#include "io/formats/byte_index.h"

#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace flowjit::io {
namespace {

constexpr uint32_t kBlock = 64;

// Writes eight places whether or not there are that many, since a branch would be mispredicted.
[[gnu::always_inline]] inline uint32_t* list_bits(uint64_t bits, uint32_t at, uint32_t end,
                                                  uint32_t* out) {
  if (end - at < kBlock) bits &= (uint64_t{1} << (end - at)) - 1;
  uint32_t* const last = out + std::popcount(bits);
  do {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      *out++ = at + std::countr_zero(bits);
      bits &= bits - 1;
    }
  } while (bits != 0);
  return last;
}

#ifdef __x86_64__
[[gnu::target("avx2,bmi,popcnt")]] uint32_t* index_with_avx2(const char* text, Span span,
                                                             char delimiter, uint32_t* out) {
  using Bytes = char __attribute__((vector_size(32)));
  for (uint32_t at = span.begin; at < span.end; at += kBlock) {
    uint64_t bits = 0;
#pragma GCC unroll 2
    for (uint32_t i = 0; i < kBlock; i += sizeof(Bytes)) {
      Bytes bytes;
      std::memcpy(&bytes, text + at + i, sizeof bytes);
      const auto found = (bytes == delimiter) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
      bits |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(__m256i(found)))} << i;
    }
    out = list_bits(bits, at, span.end, out);
  }
  *out++ = span.end;
  return out;
}

[[gnu::target("avx2")]] JsonMasks mask_json_with_avx2(const char* at) {
  using Bytes = char __attribute__((vector_size(32)));
  JsonMasks masks;
#pragma GCC unroll 2
  for (uint32_t i = 0; i < kBlock; i += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, at + i, sizeof bytes);
    const Bytes folded = bytes | 0x20;
    const auto bits = [i](__m256i found) __attribute__((target("avx2"))) {
      return uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(found))} << i;
    };
    masks.quotes |= bits(__m256i(bytes == '"'));
    masks.backslashes |= bits(__m256i(bytes == '\\'));
    masks.brackets |= bits(__m256i((folded == '{') | (folded == '}')));
    masks.line_feeds |= bits(__m256i(bytes == '\n'));
  }
  return masks;
}
#endif

using SixteenBytes = char __attribute__((vector_size(16)));

// Of bytes that are all ones or all zeros.
uint64_t bits_of(SixteenBytes flags) {
  using Words = uint64_t __attribute__((vector_size(16)));
  // Byte i keeps only bit i, and the product adds all eight into the top byte.
  const auto gather = [](uint64_t word) {
    return ((word & 0x8040201008040201) * 0x0101010101010101) >> 56;
  };
  return gather(Words(flags)[0]) | gather(Words(flags)[1]) << 8;
}

}  // namespace

JsonMasks mask_json_portably(const char* at) {
  JsonMasks masks;
  for (uint32_t i = 0; i < kBlock; i += sizeof(SixteenBytes)) {
    SixteenBytes bytes;
    std::memcpy(&bytes, at + i, sizeof bytes);
    const SixteenBytes folded = bytes | 0x20;
    masks.quotes |= bits_of(SixteenBytes(bytes == '"')) << i;
    masks.backslashes |= bits_of(SixteenBytes(bytes == '\\')) << i;
    masks.brackets |= bits_of(SixteenBytes((folded == '{') | (folded == '}'))) << i;
    masks.line_feeds |= bits_of(SixteenBytes(bytes == '\n')) << i;
  }
  return masks;
}

JsonMasks mask_json(const char* at) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return mask_json_with_avx2(at);
#endif
  return mask_json_portably(at);
}

uint32_t* index_csv_portably(const char* text, Span span, char delimiter, uint32_t* out) {
  for (uint32_t at = span.begin; at < span.end; at += kBlock) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < kBlock; i += sizeof(SixteenBytes)) {
      SixteenBytes bytes;
      std::memcpy(&bytes, text + at + i, sizeof bytes);
      const auto found = (bytes == delimiter) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
      bits |= bits_of(SixteenBytes(found)) << i;
    }
    out = list_bits(bits, at, span.end, out);
  }
  *out++ = span.end;
  return out;
}

uint32_t* index_csv(const char* text, Span span, char delimiter, uint32_t* out) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
    return index_with_avx2(text, span, delimiter, out);
  }
#endif
  return index_csv_portably(text, span, delimiter, out);
}

}  // namespace flowjit::io
