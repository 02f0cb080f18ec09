#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/plain_text.h"
#include "base/unicode.h"
#include "compiler/syntax/duration.h"
#include "runtime/source_span.h"

// Names and literals as text.
namespace flowjit::syntax {

// With control characters and bad bytes replaced.
std::string printable(std::string_view text);

bool is_name_character(int32_t code);
// The name characters on both sides of an offset.
Span word_around(std::string_view text, uint32_t offset);
bool is_reserved(std::string_view word);
// As a query must write it: in backticks, if it needs them.
std::string spell_name(std::string_view name);

// The candidate that `word` is most likely a slip for.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);
// "did you mean `x`?", or nothing.
std::string suggest(std::string_view word, std::span<const std::string> candidates);

// "90s" or "-1mo". Nothing if it is no duration, or too long.
std::optional<WrittenDuration> parse_duration(std::string_view text);

// Decodes the JSON escape that starts `text` and gives its length, or 0 if it is wrong.
size_t append_escape(std::string& out, std::string_view text);

}  // namespace flowjit::syntax
