#pragma once

#include <string>
#include <vector>

#include "compiler/syntax/diagnostic.h"

namespace flowjit {

struct Formatted {
  std::string text;  // Empty if there are diagnostics.
  std::vector<Diagnostic> diagnostics;
  SourceSet sources;
};

// Lays a query out in the standard way. It keeps comments and meaning.
Formatted format_query(const std::string& file_name, const std::string& text);

}  // namespace flowjit
