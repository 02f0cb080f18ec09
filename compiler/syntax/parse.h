#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/diagnostic.h"
#include "compiler/syntax/token.h"
#include "compiler/syntax/tree.h"

namespace flowjit::syntax {

inline constexpr size_t kMaxQueryBytes = 1 << 20;  // With its imports.
// Of expressions and of blocks, so that every later pass can recurse on a small stack.
inline constexpr uint32_t kMaxDepth = 200;

// Adds a file as editors save it: a byte order mark and carriage returns do not count. Gives the
// span of its text, unless that is too long or not UTF-8.
std::optional<Span> add_source(SourceSet& sources, std::string name, std::string_view text,
                               std::vector<Diagnostic>& diagnostics);

struct Parsed {
  File file;
  std::vector<Token> tokens;  // They point into the sources.
  bool ok = true;
};

// After an error it goes on at the next line that starts a stage or a declaration.
Parsed parse(const SourceSet& sources, Span text, std::vector<Diagnostic>& diagnostics);

// Reserved and contextual ones.
std::vector<std::string> keywords();

}  // namespace flowjit::syntax
