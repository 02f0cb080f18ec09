#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "compiler/syntax/source.h"

namespace flowjit::syntax {

enum class NameRole : uint8_t { Value, Function, Trigger, Statement, Type, Stream, Event };

// How the grammar lets unfinished text go on.
struct Continuation {
  uint32_t fits_to = 0;  // The end of the longest start of the text that a query can have.
  bool fits_whole = false;
  // What can follow that start.
  std::set<std::string> keywords;  // Other than as names.
  std::set<NameRole> names;
  std::string ending;  // It makes that start whole: " null )" after `where abs(x -`.
};

Continuation continuation_of(const SourceSet& sources, Span text);

}  // namespace flowjit::syntax
