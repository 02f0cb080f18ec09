#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/json_string.h"
#include "base/unicode.h"

namespace flowjit::io {

// Quoted if it must be. With `escape_formulas`, text that a spreadsheet would run gets a leading '.
void append_csv_field(std::string& out, std::string_view text, char delimiter = ',',
                      bool escape_formulas = false);
// With its quotes. Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

// Writes at most escaped_size() bytes, and returns their end.
char* write_csv_field(char* out, std::string_view text, char delimiter, bool escape_formulas);

// Safe for a terminal: control characters and bytes that are not UTF-8 are shown as escapes.
std::string printable(std::string_view text);
// The same, but it keeps tabs and line feeds.
std::string printable_lines(std::string_view text);
// For a message: printable, in double quotes, and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace flowjit::io
