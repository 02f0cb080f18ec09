#include "hosts/cli/typing.h"

#include <algorithm>

#include "flowjit/tools.h"
#include "hosts/cli/console.h"
#include "hosts/cli/query_file.h"

namespace flowjit::cli {
namespace {

constexpr size_t kMostHints = 20;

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

std::vector<io::Column*> mentioned_columns(const flowjit_query* query, Inputs& inputs) {
  const flowjit_query_info& info = *flowjit_query_describe(query);
  std::vector<std::string> mentions;
  for (const char* name : std::span(info.mentions, info.mention_count)) {
    mentions.push_back(folded(name));
  }
  std::vector<io::Column*> columns;
  for (Input& input : inputs) {
    for (io::Column& column : input.columns) {
      if (std::ranges::count(mentions, folded(column.name)) > 0) columns.push_back(&column);
    }
  }
  return columns;
}

void describe_inputs(Inputs& inputs, Options& options) {
  for (const Input& input : inputs) {
    if (input.source) describe_columns(options, input.name, input.columns);
  }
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

Error check_with_inputs(const flowjit_query* query, Inputs& inputs, Options& options) {
  const auto check = [&] {
    describe_inputs(inputs, options);
    return check_query(query, options);
  };
  if (Error report = check(); report.status() == FLOWJIT_OK) return report;

  // Takes all the likely types, then gives back each one that the query does as well without.
  std::vector<io::Column*> doubtful = mentioned_columns(query, inputs);
  std::erase_if(doubtful, [](const io::Column* column) { return !column->likely; });
  for (io::Column* column : doubtful) column->type = *column->likely;
  size_t errors = count_errors(check());
  for (io::Column* column : doubtful) {
    column->type = kString;
    const size_t as_text = count_errors(check());
    if (as_text > errors) column->type = *column->likely;
    errors = std::min(errors, as_text);
  }

  // What reads as a time stays text if the query wants to parse or cut it itself.
  for (io::Column* column : mentioned_columns(query, inputs)) {
    if (errors == 0 || column->type != kTime) continue;
    column->type = kString;
    const size_t as_text = count_errors(check());
    if (as_text >= errors) column->type = kTime;
    errors = std::min(errors, as_text);
  }

  // A column of the null type takes any type, which shows whether being a string is its trouble.
  size_t tries = 0;
  for (io::Column* column : mentioned_columns(query, inputs)) {
    std::string hint = std::exchange(column->hint, "");
    if (errors == 0 || hint.empty() || column->type != kString || ++tries > kMostHints) continue;
    column->type = Type();
    if (count_errors(check()) < errors) column->hint = std::move(hint);
    column->type = kString;
  }
  return check();
}

size_t count_errors(const Error& report) {
  return std::ranges::count(report.diagnostics(), false, &flowjit_diagnostic::is_warning);
}

void show_report(const Error& report, const flowjit_query* query, Inputs& inputs,
                 const std::vector<std::string_view>& skipped) {
  if (report.status() != FLOWJIT_OK && count_errors(report) == 0) throw Error(report);
  for (const flowjit_diagnostic* each : report.diagnostics()) {
    if (std::ranges::count(skipped, each->kind) == 0) show_diagnostics(each->rendered);
  }
  if (report.status() == FLOWJIT_OK) return;
  for (const io::Column* column : mentioned_columns(query, inputs)) {
    if (!column->hint.empty()) show_note(column->hint);
  }
}

std::optional<Program> compile_with_inputs(const Query& query, Inputs& inputs, Options& options,
                                           const std::vector<std::string_view>& skipped) {
  const Error report = check_with_inputs(query.handle(), inputs, options);
  show_report(report, query.handle(), inputs, skipped);
  if (report.status() != FLOWJIT_OK) return std::nullopt;
  return Program(query, options);
}

}  // namespace flowjit::cli
