#include "compiler/check/stdlib.h"

#include <fmt/format.h>

#include "compiler/syntax/parse.h"

// In the library's text a declaration starts a line, and ends with a line that is just `}`.
namespace flowjit::check {

std::string_view stdlib_text() {
  return
#include "stdlib.inc"
      ;
}

std::vector<std::string> stdlib_names(std::string_view keyword) {
  const std::string_view text = stdlib_text();
  const std::string start = fmt::format("\n{} ", keyword);
  std::vector<std::string> names;
  for (size_t at = text.find(start); at != std::string_view::npos; at = text.find(start, at)) {
    at += start.size();
    if (text[at] != '_') names.emplace_back(text.substr(at, text.find('(', at) - at));
  }
  return names;
}

const syntax::Declaration* Stdlib::find(std::string_view keyword, std::string_view name) {
  const std::string_view text = stdlib_text();
  const size_t begin = text.find(fmt::format("\n{} {}(", keyword, name));
  if (begin == std::string_view::npos) return nullptr;
  auto [entry, added] = parsed_.try_emplace(begin);
  if (added) {
    const size_t end = text.find("\n}\n", begin) + 2;
    std::vector<Diagnostic> none;
    const Span span{kStdlibFile, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    entry->second = syntax::parse(sources_, span, none).file;
  }
  return &entry->second.parts.at(0).declaration.value();
}

}  // namespace flowjit::check
