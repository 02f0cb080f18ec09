#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/typed.h"
#include "compiler/syntax/tree.h"

namespace flowjit::check {

struct Pipeline {
  std::vector<const syntax::Stage*> stages;  // At least one.
  std::optional<size_t> input;               // What it reads if it has no `from`.

  bool is_main() const { return stages.back()->kind != syntax::StageKind::Into; }
};

struct Param {
  const syntax::Declaration* declaration = nullptr;
  Typed value;
  bool missing = false;  // It has no default and was given no value.
};

// A query with its imports, sorted by what each part is.
struct Program {
  std::shared_ptr<std::deque<syntax::File>> files;
  std::vector<std::pair<std::string, std::string>> given_params;
  const syntax::Test* test = nullptr;      // That the query is for.
  std::vector<const syntax::Part*> parts;  // With imports in their place.
  std::vector<Pipeline> pipelines;
  std::map<std::string, Param> params;
  std::map<std::string, const syntax::Declaration*> functions;  // Aggregates too.
  std::map<std::string, const syntax::Declaration*> triggers;
};

}  // namespace flowjit::check
