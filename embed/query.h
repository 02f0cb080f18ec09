#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "embed/options.h"

namespace flowjit::embed {

using HostFunctions = std::vector<std::shared_ptr<const HostFunction>>;

struct ParsedQuery {
  Query query;
  HostFunctions functions;

  // The schemas and outputs that `options` give. Throws a Failure for names that the query lacks.
  CheckOptions check_options(const flowjit_options& options) const;
  // The query that fits the inputs of `check`.
  Query for_inputs(const CheckOptions& check,
                   const std::optional<std::string>& default_zone = {}) const;
  // The names of the outputs that `options` ask for, in their order.
  std::vector<std::string> wanted_outputs(const flowjit_options& options) const;
  // A failure that is about the query as a whole.
  [[noreturn]] void refuse(DiagnosticKind kind, std::string message, Span span = {}) const;
};

}  // namespace flowjit::embed

struct flowjit_query {
  std::shared_ptr<const flowjit::embed::ParsedQuery> parsed;

  flowjit_query_info info{};
  std::deque<flowjit::embed::InfoList<flowjit_column>> columns;
  flowjit::embed::InfoList<flowjit_input> inputs;
  std::vector<const char*> streams;
  std::vector<const char*> mentions;
};
