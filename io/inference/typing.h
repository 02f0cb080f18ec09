#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/column_roles.h"
#include "io/source.h"

// How the types that readers infer meet the query. A guess must never change an answer silently.
namespace flowjit::io {

struct TypedInput {
  std::string name;  // Empty if the query does not name it.
  std::vector<Column> declared;
  std::vector<Column>* columns;  // Null if it has no data.
};

// Each asks about the columns as they are at that moment.
struct QueryChecker {
  std::vector<std::string> mentioned;  // As in SourceSpec.
  std::function<size_t()> count_errors;
  // By input and column. Empty if the query is wrong.
  std::function<std::vector<std::vector<ColumnRole>>()> roles;
};

// Gives the columns their roles, and the types that suit those. If the query is wrong, it leaves a
// hint only on the columns whose being text is a cause. A query that orders numbers or times which
// must stay text is left wrong, or else this throws a usage error.
void fit_types(std::span<const TypedInput> inputs, const QueryChecker& query);

}  // namespace flowjit::io
