#pragma once

#include <deque>
#include <vector>

#include "base/column_roles.h"
#include "embed/provenance.h"
#include "embed/query.h"

namespace flowjit::embed {

// What FLOWJIT_FOLLOW_COLUMNS adds to a program.
class Following {
 public:
  // Takes from the schemas what the checker must not see: the carried columns, and that a column
  // which may yet only pass through is unusable.
  explicit Following(CheckOptions& check);

  // Takes the plan that was checked with those schemas. Throws a Failure.
  void follow(plan::Plan& plan, const ParsedQuery& query, const flowjit_options& options);

  const Schema& given(size_t input) const { return given_[input]; }
  const std::vector<flowjit_input_uses>& uses() const { return uses_; }
  // By the plan's outputs.
  const std::vector<flowjit_provenance>& outputs() const { return outputs_; }

 private:
  void describe(const plan::Plan& plan, const std::vector<std::vector<ColumnRole>>& roles);

  std::vector<Schema> given_;
  Provenance provenance_;
  std::vector<flowjit_input_uses> uses_;
  std::vector<flowjit_provenance> outputs_;
  std::deque<InfoList<flowjit_use>> use_lists_;
  std::deque<InfoList<flowjit_route>> route_lists_;
  std::deque<InfoList<flowjit_passage>> passage_lists_;
};

}  // namespace flowjit::embed
