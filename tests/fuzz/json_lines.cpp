#include "tests/fuzz/read_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  flowjit::io::read_text("f.jsonl", data[size - 1],
                         {reinterpret_cast<const char*>(data), size - 1});
  return 0;
}
