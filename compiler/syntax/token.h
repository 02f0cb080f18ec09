#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/source_span.h"

namespace flowjit::syntax {

enum class TokenKind : uint8_t { Word, Literal, Symbol, Table, Comment, Bad, End };

struct Token {
  TokenKind kind = TokenKind::End;
  Span span;
  std::string_view text;
  uint32_t breaks_before = 0;  // Line breaks since the token before it.

  // Its place in the standard layout, known once it is parsed.
  bool tight = false;        // No space comes before it.
  bool starts_line = false;  // It starts a declaration, stage, member, statement or step.
  // It ends a stage or step that could go on with a name, so a separator after it may matter.
  bool ends_open = false;

  bool marks_block = false;  // It is a brace around statements, members or steps.

  bool is_separator() const { return text == "|" || text == ";"; }
};

// The tokens with standard spacing, without comments or separators.
std::string one_line(std::span<const Token> tokens);

}  // namespace flowjit::syntax
