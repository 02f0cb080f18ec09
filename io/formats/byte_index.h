#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "io/formats/chunk.h"

namespace flowjit::io {

// Lists where `span` of the padded `text` has a delimiter, a quote, a CR or an LF, and then
// `span.end`. Returns the end of the list, which needs room for the span's size + kIndexSlack.
inline constexpr size_t kIndexSlack = 72;
uint32_t* index_csv(const char* text, Span span, char delimiter, uint32_t* out);
// The same without instructions that some CPUs lack.
uint32_t* index_csv_portably(const char* text, Span span, char delimiter, uint32_t* out);

// A bit for each of 64 bytes.
struct JsonMasks {
  uint64_t quotes = 0;
  uint64_t backslashes = 0;
  uint64_t brackets = 0;  // Square or curly.
  uint64_t line_feeds = 0;
};
JsonMasks mask_json(const char* at);
JsonMasks mask_json_portably(const char* at);

// The first `a` or `b` in padded text, or its end. Fields are too short to pay for calling memchr.
[[gnu::always_inline]] inline const char* find_either(std::string_view text, char a, char b) {
#ifdef __SSE2__
  for (const char* at = text.begin(); at < text.end(); at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const unsigned found = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(a)),
                                                          _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b))));
    if (found != 0) return std::min(at + std::countr_zero(found), text.end());
  }
  return text.end();
#else
  return std::ranges::find_if(text, [=](char c) { return c == a || c == b; });
#endif
}

}  // namespace flowjit::io
