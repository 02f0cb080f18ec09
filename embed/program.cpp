#include "embed/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/interpret/interpreter.h"
#include "compiler/jit/jit.h"
#include "compiler/optimize/optimize.h"
#include "compiler/plan/column_roles.h"
#include "compiler/plan/print.h"
#include "embed/arrow_column.h"
#include "embed/convert.h"
#include "embed/resume.h"
#include "runtime/columns/arrow_export.h"
#include "runtime/columns/arrow_nested.h"
#include "runtime/nested/json_text.h"

namespace flowjit::embed {
namespace {

constexpr size_t kStageTextBytes = 120;

Schema declared_schema(const QueryInput& input) {
  Schema schema;
  for (const DeclaredColumn& column : input.columns) {
    schema.columns.push_back({column.name, column.type});
  }
  return schema;
}

// The column of the input that nothing sees before a `time` stage has checked its range.
std::optional<plan::ColumnId> checked_time_column(const Program& program, size_t input) {
  const auto source = std::ranges::find_if(program.properties(),
                                           [&](const auto& stage) { return stage.inputs[input]; });
  if (source->readers.size() != 1) return std::nullopt;
  const auto* time = std::get_if<plan::Time>(&program.plan().stages[source->readers[0]].operation);
  if (time == nullptr || time->value->kind != plan::ExprKind::Column ||
      time->value->type != kTime) {
    return std::nullopt;
  }
  return time->value->index;
}

}  // namespace

std::vector<plan::Column> InputLayout::held_columns() const {
  std::vector<plan::Column> held;
  for (const Column& column : columns) held.push_back({column.name, held_types[held.size()]});
  return held;
}

Program::Program(std::shared_ptr<const ParsedQuery> query, const flowjit_options& options)
    : query_(std::move(query)),
      optimize_(options.is_on(FLOWJIT_OPTIMIZE)),
      is_interpreted_(options.is_on(FLOWJIT_INTERPRET)),
      is_fixed_(options.is_on(FLOWJIT_FIXED_QUERY)),
      survives_bad_rows_(options.is_on(FLOWJIT_SURVIVE_BAD_ROWS)),
      packs_results_(options.result_shapes.are_packed) {
  CheckOptions check = query_->check_options(options);
  for (size_t input = 0; input < check.schemas.size(); ++input) {
    if (!check.schemas[input]) check.schemas[input] = declared_schema(query_->query.inputs[input]);
  }
  if (options.is_on(FLOWJIT_FOLLOW_COLUMNS)) following_ = std::make_unique<Following>(check);
  fitted_ = query_->for_inputs(check, options.default_zone);
  CheckedQuery checked = check_query(fitted_, check);
  if (!checked.plan) throw query_failure(std::move(checked.diagnostics), query_->query.sources);
  if (following_) following_->follow(*checked.plan, *query_, options);

  logical_ = std::move(*checked.plan);
  plan_ = std::make_shared<plan::Plan>(
      prepare_plan(logical_, optimize_ && !is_interpreted_, [this](StageId) { return is_fixed_; }));
  properties_ = plan::properties_of(*plan_);
  const std::vector<std::vector<ColumnRole>> roles = plan::input_roles(*plan_);
  for (size_t input = 0; input < check.schemas.size(); ++input) {
    inputs_.push_back(lay_out(input, std::move(*check.schemas[input]), roles[input]));
    if (following_) inputs_.back().given = following_->given(input);
  }
  for (const std::string& name : query_->wanted_outputs(options)) {
    outputs_.push_back(std::ranges::find(plan_->outputs, name, &plan::Output::name) -
                       plan_->outputs.begin());
  }
  fill_info(checked.diagnostics);
  executable_ = is_interpreted_ ? interpret::prepare(plan_) : jit::compile(plan_, jit_options());
}

InputLayout Program::lay_out(size_t input, Schema given, std::span<const ColumnRole> roles) const {
  std::set<std::string> declared;
  for (const DeclaredColumn& column : query().inputs[input].columns)
    declared.insert(fold_case(column.name));
  InputLayout layout{plan_->inputs[input].name, std::move(given)};
  const std::optional<plan::ColumnId> checked_time = checked_time_column(*this, input);
  for (const plan::InputColumn& column : plan_->inputs[input].columns) {
    const size_t index = layout.columns.size();
    const Type type = plan_->columns[column.column].type;
    const Type had =
        index < layout.given.columns.size() ? layout.given.columns[index].type : Type{};
    if (column.used && !can_convert(had, type)) {
      query_->refuse(DiagnosticKind::TypeMismatch,
                     fmt::format("column {} is declared as {}, but the data has {}{}", column.name,
                                 type_name(type), type_name(had),
                                 type == kTime ? "; declare it as that, and use from_epoch" : ""),
                     query().inputs[input].span);
    }
    const bool is_declared = declared.contains(fold_case(column.name));
    // A column that had shown no value is text for want of a better type, and 9 is less than 10.
    const bool may_misorder =
        type == kString && !is_declared && roles[index].roles.has(Roles::Ordered);
    layout.columns.push_back({column.name, type, column.used, had != type && !may_misorder,
                              checked_time == column.column,
                              following_ && column.name == FLOWJIT_ROW_NUMBER, is_declared,
                              roles[index].roles.has(Roles::Grouped)});
    layout.held_types.push_back(column.used ? type : Type{});
  }
  return layout;
}

void Program::fill_info(const std::vector<Diagnostic>& warnings) {
  const Precision precision = plan_->zone.precision();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    InfoList<flowjit_column>& columns = column_infos_.emplace_back();
    for (const InputLayout::Column& column : inputs_[index].columns) {
      columns.add({column.name.c_str(), to_c(column.type, precision), column.used});
    }
    const plan::Input& input = plan_->inputs[index];
    input_infos_.add({input.name.c_str(), input.is_table, input.time_stage.has_value(),
                      columns.data(), columns.size()});
  }
  for (const size_t index : outputs_) {
    const plan::Output& output = plan_->outputs.at(index);
    InfoList<flowjit_column>& columns = column_infos_.emplace_back();
    for (const plan::Column& column : output.columns) {
      const bool is_key = std::ranges::count(output.keys, columns.size()) != 0;
      columns.add({column.name.c_str(), to_c(column.type, precision), true, is_key});
    }
    output_infos_.add({output.name.c_str(), columns.data(), columns.size()});
  }
  describe(warnings, *query().sources, strings_, warnings_);
  info_ = {.zone = plan_->zone.name().c_str(),
           .inputs = input_infos_.data(),
           .input_count = input_infos_.size(),
           .outputs = output_infos_.data(),
           .output_count = output_infos_.size(),
           .warnings = warnings_.data(),
           .warning_count = warnings_.size(),
           .reads_clock = std::ranges::any_of(properties_, &plan::StageProperties::reads_clock),
           .uses_arrival_time =
               std::ranges::count(warnings, DiagnosticKind::NoEventTime, &Diagnostic::kind) != 0,
           .counts_nanoseconds = precision.is_nanos(),
           .drops_finer_digits = precision.drops_digits()};
}

OwnedSchema Program::output_schema(size_t index) const {
  require(index < outputs_.size(), "the program has no such output");
  std::vector<ExportedField> fields;
  for (const plan::Column& column : output(index).columns)
    fields.push_back({column.name, column.type});
  OwnedSchema schema(export_schema(std::move(fields), plan_->zone));
  if (!packs_results_) unpack_schema(schema.get(), plan_->zone);
  return schema;
}

std::string Program::explain(flowjit_listing listing) const {
  plan::Plan optimized = logical_;
  for (plan::Stage& stage : optimized.stages) stage.may_omit_rows = is_fixed_;
  std::string passes;
  for (const std::string_view pass :
       optimize_ ? optimize::run_passes(optimized) : std::vector<std::string_view>()) {
    passes += fmt::format("{}{}", passes.empty() ? "" : ", ", pass);
  }
  switch (listing) {
    case FLOWJIT_LOGICAL_PLAN:
      return plan::print(logical_);
    case FLOWJIT_OPTIMIZED_PLAN:
      return fmt::format("passes applied: {}\n{}", passes.empty() ? "none" : passes,
                         plan::print(optimized));
    case FLOWJIT_PHYSICAL_PLAN:
      return jit::explain(optimized, {optimize_}, jit::Listing::Physical);
    case FLOWJIT_LLVM_IR:
      return jit::explain(optimized, {optimize_}, jit::Listing::Llvm);
    default:
      return jit::explain(optimized, {optimize_}, jit::Listing::Assembly);
  }
}

std::string Program::stage_text(const plan::Stage& stage) const {
  const std::string text = shortened_to_a_line(query().sources->text(stage.span), kStageTextBytes);
  return text.empty() ? plan::summarize(stage, *plan_) : text;
}

}  // namespace flowjit::embed

using namespace flowjit::embed;

flowjit_status flowjit_compile(const flowjit_query* query, const flowjit_options* options,
                               flowjit_program** program, flowjit_error** error) {
  return guarded(error, [&] {
    require(program != nullptr, "there is no place for the program");
    *program = nullptr;
    require(query != nullptr, "the query is null");
    *program = new flowjit_program{std::make_shared<Program>(query->parsed, read_options(options))};
  });
}

void flowjit_program_free(flowjit_program* program) { delete program; }

const flowjit_program_info* flowjit_program_describe(const flowjit_program* program) {
  return program != nullptr ? &program->program->info() : nullptr;
}

flowjit_status flowjit_output_schema(const flowjit_program* program, size_t output,
                                     ArrowSchema* schema, flowjit_error** error) {
  return guarded(error, [&] {
    require(program != nullptr && schema != nullptr, "the program or the schema is null");
    *schema = std::exchange(program->program->output_schema(output).get(), {});
  });
}

flowjit_status flowjit_explain(const flowjit_program* program, flowjit_listing listing,
                               flowjit_text* text, flowjit_error** error) {
  return guarded(error, [&] {
    require(program != nullptr && text != nullptr, "the program or the text is null");
    require(number_of(listing) <= FLOWJIT_ASSEMBLY, "this release has no such listing");
    *text = give_text(program->program->explain(listing));
  });
}

flowjit_status flowjit_result_json(const flowjit_program* program, size_t output,
                                   const ArrowArray* batch, size_t row, size_t column,
                                   flowjit_text* json, flowjit_error** error) {
  return guarded(error, [&] {
    require(program != nullptr && batch != nullptr && json != nullptr,
            "the program, the batch or the text is null");
    const flowjit::OwnedSchema schema = program->program->output_schema(output);
    require(std::cmp_less(column, schema.get().n_children) && std::cmp_less(row, batch->length),
            "the batch has no such row or column");
    const flowjit::Zone& zone = program->program->plan().zone;
    const ArrowColumn shape = whole_column(schema.get(), static_cast<int64_t>(column));
    const flowjit::Type type = shape.format.type;
    Converter converter(type, zone);
    ArrowColumnReader reader(shape, *batch, zone);
    *json = give_text(json_text(
        type, converter.convert(reader.read(row, false)).value_or(flowjit::Datum{}), zone));
  });
}
