#include "hosts/lsp/positions.h"

#include <absl/strings/str_replace.h>
#include <event2/http.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/unicode.h"
#include "compiler/syntax/text.h"
#include "io/text.h"

namespace flowjit::lsp {
namespace {

constexpr std::string_view kFileScheme = "file://";

// Moves past the first character, and gives its bytes.
size_t advance(Position& position, std::string_view text) {
  const Character c = first_character(text);
  position = c.code == '\n'
                 ? Position{position.line + 1, 0}
                 : Position{position.line, position.character + (c.code > 0xFFFF ? 2 : 1)};
  return c.size;
}

Position position_after(Position position, std::string_view text) {
  while (!text.empty()) text.remove_prefix(advance(position, text));
  return position;
}

}  // namespace

uint32_t offset_of(std::string_view text, Position position) {
  size_t offset = 0;
  for (Position at; offset < text.size(); offset += advance(at, text.substr(offset))) {
    if (at.line == position.line && (at.character >= position.character || text[offset] == '\n'))
      break;
  }
  return static_cast<uint32_t>(offset);
}

Range range_of(std::string_view text, uint32_t begin, uint32_t end) {
  return {position_after({}, text.substr(0, begin)), position_after({}, text.substr(0, end))};
}

std::string path_of(const std::string& uri) {
  const size_t start = uri.find('/', kFileScheme.size());
  if (!uri.starts_with(kFileScheme) || start == std::string::npos) return uri;
  return std::filesystem::path(io::percent_decoded(uri.substr(start))).lexically_normal();
}

std::string uri_of(const std::string& path) {
  if (!path.starts_with('/')) return path;
  const std::unique_ptr<char, void (*)(void*)> encoded(evhttp_uriencode(path.c_str(), -1, 0),
                                                       std::free);
  if (!encoded) throw std::bad_alloc();
  return std::string(kFileScheme) + absl::StrReplaceAll(encoded.get(), {{"%2F", "/"}});
}

}  // namespace flowjit::lsp
