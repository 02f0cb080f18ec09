#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/jit/jit.h"
#include "compiler/plan/properties.h"
#include "embed/frames.h"
#include "embed/query.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::embed {

struct InputLayout {
  struct Column {
    std::string name;
    Type type;
    bool used = false;
    bool converts = false;       // It may be pushed as text, or as a number if it is text.
    bool range_checked = false;  // By the engine.
    bool numbers_rows = false;
    bool is_declared = false;
    bool is_key = false;
  };

  std::string name;
  Schema given;
  std::vector<Column> columns;
  std::vector<Type> held_types;  // Null for the unused ones.

  std::vector<plan::Column> held_columns() const;
};

// Immutable once made.
class Program {
 public:
  Program(std::shared_ptr<const ParsedQuery> query, const flowjit_options& options);

  const Query& query() const { return fitted_; }
  // Without the zone and precision that its inputs give it.
  const Query& written_query() const { return query_->query; }
  const HostFunctions& functions() const { return query_->functions; }
  const plan::Plan& checked_plan() const { return logical_; }
  jit::Options jit_options() const { return {optimize_, survives_bad_rows_}; }
  bool is_interpreted() const { return is_interpreted_; }
  // The one that runs.
  const plan::Plan& plan() const { return *plan_; }
  Precision precision() const { return plan_->zone.precision(); }
  const Executable& executable() const { return *executable_; }
  const std::vector<plan::StageProperties>& properties() const { return properties_; }
  const std::vector<InputLayout>& inputs() const { return inputs_; }
  // By the host's numbering, indexes into the plan's outputs.
  const std::vector<size_t>& outputs() const { return outputs_; }
  const plan::Output& output(size_t index) const { return plan_->outputs[outputs_[index]]; }
  const Following* following() const { return following_.get(); }
  bool survives_bad_rows() const { return survives_bad_rows_; }
  bool packs_results() const { return packs_results_; }
  OwnedSchema output_schema(size_t index) const;
  const flowjit_program_info& info() const { return info_; }

  std::string explain(flowjit_listing listing) const;
  // As the query has it, on one line.
  std::string stage_text(const plan::Stage& stage) const;

 private:
  InputLayout lay_out(size_t input, Schema given, std::span<const ColumnRole> roles) const;
  void fill_info(const std::vector<Diagnostic>& warnings);

  std::shared_ptr<const ParsedQuery> query_;
  Query fitted_;  // To the inputs.
  bool optimize_;
  bool is_interpreted_;
  bool is_fixed_;
  bool survives_bad_rows_;
  bool packs_results_;
  std::unique_ptr<Following> following_;
  plan::Plan logical_;
  std::shared_ptr<const plan::Plan> plan_;
  std::unique_ptr<Executable> executable_;
  std::vector<plan::StageProperties> properties_;
  std::vector<InputLayout> inputs_;
  std::vector<size_t> outputs_;

  flowjit_program_info info_{};
  Strings strings_;
  std::deque<InfoList<flowjit_column>> column_infos_;
  InfoList<flowjit_input> input_infos_;
  InfoList<flowjit_output> output_infos_;
  InfoList<flowjit_diagnostic> warnings_;
};

}  // namespace flowjit::embed

struct flowjit_program {
  std::shared_ptr<const flowjit::embed::Program> program;
};
