#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/source.h"
#include "compiler/syntax/tree.h"

namespace flowjit::check {

inline constexpr uint32_t kStdlibFile = 1;

std::string_view stdlib_text();
// Those declared with `keyword`, which is "trigger" or "aggregate", but for the internal ones.
std::vector<std::string> stdlib_names(std::string_view keyword);

// Parses a declaration only when it is first used, to keep start-up short.
class Stdlib {
 public:
  explicit Stdlib(const SourceSet& sources) : sources_(sources) {}

  const syntax::Declaration* find(std::string_view keyword, std::string_view name);

 private:
  const SourceSet& sources_;
  std::map<size_t, syntax::File> parsed_;  // By offset.
};

}  // namespace flowjit::check
