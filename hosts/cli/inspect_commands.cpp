// The commands that look at a query without running it: check, explain and fmt.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/plain_text.h"
#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/files.h"
#include "hosts/cli/query_file.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/job/quantities.h"
#include "io/job/typing.h"
#include "io/job/values.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

// The main output if there is one, as `run` has by default, and otherwise every stream.
Options with_default_outputs(const flowjit_query* query) {
  const flowjit_query_info& info = *flowjit_query_describe(query);
  const std::span streams(info.streams, info.stream_count);
  Options options;
  if (std::ranges::count(streams, std::string_view()) > 0) return options;
  for (const char* stream : streams) options.output(stream);
  return options;
}

// Of those in the sample. Returns the number of warnings.
size_t warn_of_bad_values(job::Inputs& inputs) {
  size_t warnings = 0;
  for (const job::Input& input : inputs) {
    for (const io::Column& column : input.columns) {
      if (column.misfit.empty() || column.type == kString) continue;
      ++warnings;
      show_warning(
          fmt::format("{}, so its row is a bad row; give --null if it means no value, or "
                      "--rejects FILE to set such rows aside",
                      column.misfit));
    }
  }
  return warnings;
}

int check_one(const job::QuerySettings& arguments, bool strict) {
  const QueryFile file(arguments);
  const QueryFile::Handle query = file.parse_leniently();
  // After a syntax error the inputs are not known, and there is nothing to hold the data against.
  const bool has_inputs = flowjit_query_describe(query.get())->input_count > 0;
  job::Inputs inputs(query.get(), has_inputs ? arguments : job::QuerySettings(),
                     /*needs_data=*/false, console());
  inputs.open(nullptr);
  inputs.infer();
  Options options = with_default_outputs(query.get());
  const Error report = job::check_with_inputs(query.get(), inputs, options);
  show_report(report, inputs);

  const size_t errors = job::count_errors(report);
  const size_t warnings = report.diagnostics().size() - errors + warn_of_bad_values(inputs);
  if (errors + warnings > 0) {
    show_text(fmt::format("{}: {}, {}\n", file.name(), job::count_text(errors, "error"),
                          job::count_text(warnings, "warning")));
  } else if (is_terminal(STDERR_FILENO)) {
    show_text(fmt::format("{}: ok\n", file.name()));
  }
  return errors > 0 || (strict && warnings > 0) ? kWrongUse : kDone;
}

void show_assumed_types(const Query& query, const Program& program, size_t input) {
  const flowjit_input& declared = *query.inputs()[input];
  const flowjit_input& compiled = *program.inputs()[input];
  std::vector<std::string> assumed;
  for (const flowjit_column* column : std::span(compiled.columns, compiled.column_count)) {
    const bool is_declared =
        std::ranges::count(std::span(declared.columns, declared.column_count),
                           std::string_view(column->name), &flowjit_column::name) > 0;
    if (!is_declared)
      assumed.push_back(fmt::format("{}: {}", column->name, job::type_text(column->type)));
  }
  if (assumed.empty()) return;
  show_note(fmt::format(
      "assuming {}; for the real types, name {} or declare them with `input`", io::joined(assumed),
      query.inputs().size() == 1 ? "a data file"
                                 : fmt::format("a file with --input {}=FILE", declared.name)));
}

std::string section(std::string_view heading, const std::string& listing) {
  return fmt::format("== {} ==\n{}\n", heading, trim(listing));
}

int format_one(const std::string& path, bool check) {
  const std::string name = path == "-" ? "<stdin>" : path;
  const std::string text = read_query(path);
  const std::string formatted = format_query(name, text);
  if (check) {
    if (formatted == text) return kDone;
    io::write_stdout(io::printable_lines(name) + "\n");
    return kFailed;
  }
  if (path == "-") {
    io::write_stdout(formatted);
  } else if (formatted != text) {
    io::replace_file(path, formatted);
  }
  return kDone;
}

}  // namespace

int check_command(const CheckArguments& arguments) {
  if (arguments.query.text) return check_one(arguments.query, arguments.strict);
  // `check *.flow` names several queries, not a query and its data.
  job::QuerySettings query = arguments.query;
  std::vector<std::string> paths{query.path};
  const auto is_query = [](const std::string& path) {
    return path.ends_with(".flow") || is_folder(path);
  };
  std::ranges::copy_if(query.files, std::back_inserter(paths), is_query);
  std::erase_if(query.files, is_query);
  return for_each_flow_file(paths, [&](const std::string& path) {
    query.path = path;
    return check_one(query, arguments.strict);
  });
}

int explain_command(const ExplainArguments& arguments) {
  const Query query = QueryFile(arguments.query).parse();
  if (query.streams().empty()) throw io::UsageError("the query has no pipeline to explain");
  job::Inputs inputs(query.handle(), arguments.query, /*needs_data=*/false, console());
  inputs.open(nullptr);
  inputs.infer();
  Options options = with_default_outputs(query.handle());
  options.set(FLOWJIT_FIXED_QUERY);
  for (const job::Input& input : inputs) {
    if (!input.source) job::describe_columns(options, input.name, {});
  }
  const std::optional<Program> program = compile_with_inputs(query, inputs, options);
  if (!program) return kWrongUse;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!inputs[index].source) show_assumed_types(query, *program, index);
  }

  if (arguments.llvm) io::write_stdout(program->explain(FLOWJIT_LLVM_IR));
  if (arguments.assembly) io::write_stdout(program->explain(FLOWJIT_ASSEMBLY));
  if (arguments.llvm || arguments.assembly) return kDone;
  io::write_stdout(io::printable_lines(
      section("Logical plan", program->explain(FLOWJIT_LOGICAL_PLAN)) + "\n" +
      section("Optimized plan", program->explain(FLOWJIT_OPTIMIZED_PLAN)) + "\n" +
      section("Physical plan", program->explain(FLOWJIT_PHYSICAL_PLAN))));
  return kDone;
}

int format_command(const FormatArguments& arguments) {
  return for_each_flow_file(
      arguments.paths.empty() ? std::vector<std::string>{"-"} : arguments.paths,
      [&](const std::string& path) { return format_one(path, arguments.check); });
}

}  // namespace flowjit::cli
