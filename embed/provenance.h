#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/plan/plan.h"
#include "include/flowjit/frames.h"

namespace flowjit::embed {

// An input as its host holds it.
struct FollowedInput {
  std::vector<plan::Column> carried;
  // The columns that the host can give back, each with why it is unusable, if it is.
  std::map<plan::ColumnId, std::string> columns;
  std::set<plan::ColumnId> declared;  // Their values must fit their types, even if they only pass.
};

// What a run does with its rows, besides what the plan says.
struct RowHandling {
  bool sorts = false;
  bool rejects = false;
};

struct Provenance {
  struct Output {
    std::vector<std::string> names;  // Of all the columns that the query gives.
    std::vector<flowjit_route> routes;
    std::vector<flowjit_passage> passages;  // Without their names.
  };

  std::set<plan::ColumnId> read;  // The input columns that do more than pass.
  std::vector<Output> outputs;
};

// Finds which of a checked plan's results are input rows and columns. It takes the carried columns
// to the sinks, and leaves out what the host has. Throws a Diagnostic if an unusable column is
// read.
Provenance follow_columns(plan::Plan& plan, const std::vector<FollowedInput>& inputs,
                          RowHandling handling);

}  // namespace flowjit::embed
