#include "hosts/cli/typing.h"

#include <algorithm>

#include "flowjit/tools.h"
#include "hosts/cli/console.h"
#include "hosts/cli/query_file.h"
#include "hosts/cli/values.h"

namespace flowjit::cli {
namespace {

// Arrow's metadata: the number of pairs, then each key and value after its length.
std::string open_metadata() {
  std::string bytes;
  const auto put = [&](int32_t size) { bytes.append(reinterpret_cast<char*>(&size), sizeof size); };
  put(1);
  put(sizeof FLOWJIT_OPEN - 1);
  bytes += FLOWJIT_OPEN;
  put(0);
  return bytes;
}

}  // namespace

std::string folded(std::string_view name) {
  std::string result;
  flowjit_tools_fold_case(name, result);
  return result;
}

void describe_columns(Options& options, const std::string& input,
                      std::span<const io::Column> columns, bool open) {
  OwnedSchema exported;
  io::export_schema(columns, Zone(), &exported.schema);
  ArrowSchema view = exported.schema;
  const std::string metadata = open_metadata();
  if (open || columns.empty()) view.metadata = metadata.data();
  options.schema(view, input);
}

void fit_columns(const flowjit_query* query, std::span<const io::TypedInput> inputs,
                 Options& options, bool open) {
  const auto describe = [&] {
    for (const io::TypedInput& input : inputs) {
      if (input.columns != nullptr) describe_columns(options, input.name, *input.columns, open);
    }
  };
  const flowjit_query_info& info = *flowjit_query_describe(query);
  io::fit_types(inputs, {.mentioned = {info.mentions, info.mentions + info.mention_count},
                         .count_errors =
                             [&] {
                               describe();
                               return count_errors(check_query(query, options));
                             },
                         .roles =
                             [&] {
                               describe();
                               std::vector<std::vector<ColumnRole>> roles;
                               flowjit_tools_input_roles(query, options.handle(), roles);
                               return roles;
                             }});
  describe();
}

Error check_with_inputs(const flowjit_query* query, Inputs& inputs, Options& options) {
  std::vector<io::TypedInput> typed;
  for (Input& input : inputs) {
    typed.push_back({input.name,
                     declared_columns(*flowjit_query_describe(query)->inputs[typed.size()]),
                     input.source ? &input.columns : nullptr});
  }
  fit_columns(query, typed, options);
  return check_query(query, options);
}

size_t count_errors(const Error& report) {
  return std::ranges::count(report.diagnostics(), false, &flowjit_diagnostic::is_warning);
}

void show_report(const Error& report, Inputs& inputs,
                 const std::vector<std::string_view>& skipped) {
  if (report.status() != FLOWJIT_OK && count_errors(report) == 0) throw Error(report);
  for (const flowjit_diagnostic* each : report.diagnostics()) {
    if (std::ranges::count(skipped, each->kind) == 0) show_diagnostics(each->rendered);
  }
  if (report.status() == FLOWJIT_OK) return;
  for (const Input& input : inputs) {
    for (const io::Column& column : input.columns) {
      if (!column.hint.empty()) show_note(column.hint);
    }
  }
}

std::optional<Program> compile_with_inputs(const Query& query, Inputs& inputs, Options& options,
                                           const std::vector<std::string_view>& skipped) {
  const Error report = check_with_inputs(query.handle(), inputs, options);
  show_report(report, inputs, skipped);
  if (report.status() != FLOWJIT_OK) return std::nullopt;
  return Program(query, options);
}

}  // namespace flowjit::cli
