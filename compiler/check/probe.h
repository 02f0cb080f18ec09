#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/type.h"
#include "compiler/syntax/tree.h"

namespace flowjit {

// A name that an expression can read.
struct Symbol {
  enum class Kind : uint8_t { Column, Param, Variable };

  Kind kind = Kind::Column;
  std::string name;  // It may be a dotted path.
  Type type;         // Null if it is unknown.
  Span origin;       // Of its name or its value; empty if the query does not define it.
};

// An editor's question about one name in the query's own file, and what the checker saw there.
struct Probe {
  Span word;

  std::optional<Span> value;  // Of the path, label or function name that has the word.
  Type type;
  Type whole;                   // Of what stands before the word and a dot.
  std::vector<Symbol> symbols;  // Those that hide others come first.

  std::optional<syntax::StageKind> stage;
  std::vector<Symbol> results;  // The columns that the stage gives.

  bool is_in(Span span) const {
    return span.file == word.file && span.begin <= word.begin && word.end <= span.end;
  }
};

}  // namespace flowjit
