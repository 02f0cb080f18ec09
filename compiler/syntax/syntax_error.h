#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "compiler/syntax/diagnostic.h"
#include "compiler/syntax/token.h"

namespace flowjit::syntax {

// Whether a stage, a declaration or a test can start with this word.
bool starts_part(std::string_view word);

// Says why `tokens[at]` cannot stand where it does. `expected` has what could: words and symbols in
// backticks, and descriptions such as "a name". It is empty where a stage must start.
Diagnostic syntax_error(std::span<const Token> tokens, size_t at,
                        std::span<const std::string> expected);

}  // namespace flowjit::syntax
