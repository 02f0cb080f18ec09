#include "tests/properties/verify_plan.h"

#include <stdexcept>

#include "compiler/check/query.h"
#include "compiler/jit/jit.h"
#include "compiler/optimize/optimize.h"
#include "embed/resume.h"

namespace flowjit::properties {

std::string verify_plan(const Scenario& scenario) {
  const Query query = parse_query({.file_name = "query", .text = scenario.query});
  CheckOptions options;
  for (const QueryInput& input : query.inputs) {
    Schema& schema = options.schemas.emplace_back().emplace();
    for (const DeclaredColumn& column : input.columns)
      schema.columns.push_back({column.name, column.type});
  }
  for (const Output& output : scenario.outputs) {
    if (!output.name.empty()) options.outputs.push_back(output.name);
  }
  CheckedQuery checked = check_query(with_precision_of_inputs(query, options), options);
  if (!checked.plan) throw std::logic_error(checked.diagnostics.at(0).message);
  const plan::Plan prepared =
      embed::prepare_plan(*checked.plan, true, [](StageId) { return true; });
  optimize::run_passes(*checked.plan, {.verify = true});
  return jit::explain(prepared, {}, jit::Listing::Physical);
}

}  // namespace flowjit::properties
