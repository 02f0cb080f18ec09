#pragma once

#include <string>
#include <vector>

#include "hosts/lsp/draft.h"

namespace flowjit::lsp {

// A name that holds for the whole query.
struct Declared {
  enum class Kind : uint8_t { Function, Aggregate, Trigger, Param, Stream };

  Kind kind = Kind::Function;
  syntax::Name name;
  std::string head;  // Its text on one line, without a block.

  // With the comment above it.
  std::string markdown(const SourceSet& sources) const;
};

std::vector<Declared> declarations_of(const Draft& draft);

}  // namespace flowjit::lsp
