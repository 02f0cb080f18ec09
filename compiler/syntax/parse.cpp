#include "compiler/syntax/parse.h"

#include <fmt/format.h>

#include "compiler/syntax/text.h"

namespace flowjit::syntax {
namespace {

std::string with_plain_line_breaks(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

}  // namespace

std::optional<Span> add_source(SourceSet& sources, std::string name, std::string_view text,
                               std::vector<Diagnostic>& diagnostics) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  size_t total = text.size();
  for (uint32_t file = 0; file < sources.size(); ++file) total += sources.text(file).size();
  if (total > kMaxQueryBytes) {
    diagnostics.push_back({.kind = DiagnosticKind::Limit,
                           .span = {sources.add(std::move(name), "")},
                           .message = "the query, with its imports, is longer than 1 MiB",
                           .hint = "is this the data? Long lists of values belong in a `table`"});
    return std::nullopt;
  }

  const uint32_t file = sources.add(std::move(name), with_plain_line_breaks(text));
  text = sources.text(file);
  for (uint32_t at = 0; at < text.size();) {
    Character c = first_character(text.substr(at));
    if (c.code <= 0) {
      bool utf16 = c.code == 0 || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
      diagnostics.push_back(
          {.kind = DiagnosticKind::Encoding,
           .span = {file, at, at + 1},
           .message = fmt::format("the query is not UTF-8 text (byte 0x{:02X})",
                                  static_cast<uint8_t>(text[at])),
           .hint = utf16 ? "it may be UTF-16: save it as UTF-8" : "save it as UTF-8"});
      return std::nullopt;
    }
    at += static_cast<uint32_t>(c.size);
  }
  return Span{file, 0, static_cast<uint32_t>(text.size())};
}

std::string one_line(std::span<const Token> tokens) {
  std::string line;
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::Comment || token.is_separator()) continue;
    if (!line.empty() && !token.tight) line += ' ';
    line += token.text;
  }
  return line;
}

}  // namespace flowjit::syntax
