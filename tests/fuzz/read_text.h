#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/io/transcript.h"

namespace flowjit::io {

// Reads `text` as the file `name`, and writes its rows. The bits of `choices` pick the options.
inline void read_text(const char* name, uint8_t choices, std::string_view text,
                      std::optional<Format> format = {}) {
  constexpr Type kTypes[] = {kInt, kFloat, kTime, kBool, kDuration, decimal_type(2), kString};
  SourceSpec spec{.addresses = {name}, .mentioned = {"a", "a.b"}};
  if (const size_t type = choices & 7; type > 0) spec.declared = {{"a", kTypes[type - 1]}};
  spec.options.format = format;
  spec.options.no_header = (choices & 8) != 0;
  if ((choices & 16) != 0) spec.options.decimal_mark = ',';
  try {
    const auto source = open_text(spec, text);
    Transcript(*source, {.format = static_cast<Format>(choices >> 6)}, (choices & 32) != 0).rest();
    source->position();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

}  // namespace flowjit::io
