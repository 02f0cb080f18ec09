#pragma once

#include <cstdint>

#include "io/formats/chunk.h"

namespace flowjit::io {

// Lists where `span` of the padded `text` has a delimiter, a quote, a CR or an LF, and then
// `span.end`. Returns the end of the list, which needs room for the span's size + kIndexSlack.
inline constexpr size_t kIndexSlack = 72;
uint32_t* index_csv(const char* text, Span span, char delimiter, uint32_t* out);
// The same without instructions that some CPUs lack.
uint32_t* index_csv_portably(const char* text, Span span, char delimiter, uint32_t* out);

}  // namespace flowjit::io
