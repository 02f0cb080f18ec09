#include "tests/fuzz/read_text.h"

// The last byte picks the options, and the one before it the format, or none.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using flowjit::io::Format;
  constexpr std::optional<Format> kFormats[] = {Format::Access, Format::Logfmt, Format::Lines, {}};
  if (size < 2) return 0;
  flowjit::io::read_text("f.log", data[size - 1], {reinterpret_cast<const char*>(data), size - 2},
                         kFormats[data[size - 2] % std::size(kFormats)]);
  return 0;
}
