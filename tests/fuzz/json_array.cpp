#include "io/formats/json_array.h"

#include <simdjson.h>

#include <cstdlib>
#include <tuple>

#include "tests/fuzz/read_text.h"

namespace flowjit::io {
namespace {

struct Found {
  std::vector<std::tuple<size_t, size_t, int64_t>> items;
  bool is_whole = false;

  bool operator==(const Found&) const = default;
};

// As if the text came `step` bytes at a time.
Found split(std::string_view text, size_t step) {
  Found found;
  ArraySplitter splitter({});
  std::vector<Item> items;
  size_t passed = 0;
  for (size_t end = 0; end < text.size() && splitter.stop().fault == nullptr;) {
    end = std::min(end + step, text.size());
    const std::string padded =
        std::string(text.substr(passed, end - passed)) + std::string(Chunk::kPadding, ' ');
    const size_t size = splitter.split({padded.data(), end - passed}, items);
    for (const auto [span, place] : items) {
      found.items.emplace_back(passed + span.begin, passed + span.end, place);
    }
    passed += size;
  }
  found.is_whole = passed == text.size() && splitter.is_closed();
  return found;
}

void check_splitting(std::string_view text, size_t step) {
  const Found whole = split(text, text.size());
  simdjson::dom::parser parser;
  simdjson::dom::array array;
  const bool is_valid = parser.parse(text.data(), text.size()).get(array) == simdjson::SUCCESS;
  if (is_valid && !(whole.is_whole && whole.items.size() == array.size())) std::abort();
  if (split(text, step) != whole) std::abort();
}

}  // namespace
}  // namespace flowjit::io

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string text = '[' + std::string(reinterpret_cast<const char*>(data), size - 1);
  flowjit::io::check_splitting(text, 1 + data[size - 1] % 70);
  flowjit::io::read_text("f.json", data[size - 1], text);
  return 0;
}
