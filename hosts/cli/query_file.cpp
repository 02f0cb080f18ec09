#include "hosts/cli/query_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "embed/tools.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/files.h"
#include "io/files/whole_file.h"
#include "io/formats/format.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

namespace fs = std::filesystem;

// Above the compiler's limit, so that it gives the refusal.
constexpr size_t kMostQueryBytes = size_t{64} << 20;

// One spelling for each file, so that a file imported along two ways is read once.
std::string import_path(const std::string& from, const std::string& path) {
  const fs::path found = fs::path(from).parent_path() / path;
  std::error_code error;
  const fs::path shortest = fs::proximate(found, error);
  return error ? found : shortest;
}

}  // namespace

std::string read_query(const std::string& path) {
  try {
    return io::read_file(path, kMostQueryBytes);
  } catch (const std::system_error& error) {
    const bool is_text =
        path.find_first_of(" \n|(") != std::string::npos && !path.ends_with(".flow");
    throw io::UsageError(
        fmt::format("{}{}", error.what(), is_text ? "; a query's text goes after -e" : ""));
  }
}

QueryFile::QueryFile(const job::QuerySettings& arguments)
    : params_(arguments.params), paths_(std::make_shared<std::vector<std::string>>()) {
  if (arguments.text) {
    name_ = kTextName;
    text_ = *arguments.text;
    return;
  }
  if (io::format_of_path(arguments.path)) {
    throw io::UsageError(fmt::format(
        "{} is data, and the query comes first: name a .flow file, or give its text with -e",
        arguments.path));
  }
  name_ = arguments.path == "-" ? "<stdin>" : arguments.path;
  text_ = read_query(arguments.path);
  if (arguments.path != "-") paths_->push_back(arguments.path);
}

Options QueryFile::options() const {
  Options options;
  options.file_name(name_).manual_clock();
  options.wording(FLOWJIT_SAY_SORT_INPUTS, "--batch")
      .wording(FLOWJIT_SAY_PARAM, "--param NAME=VALUE")
      .wording(FLOWJIT_SAY_UPGRADE, "--upgrade")
      .wording(FLOWJIT_SAY_DISCARD, "--discard STAGE");
  options.importer([paths = paths_](const std::string& from, const std::string& path) {
    const std::string name = import_path(from, path);
    paths->push_back(name);
    return Import{name, io::read_file(name == "-" ? "./-" : name, kMostQueryBytes)};
  });
  for (const std::string& param : params_) {
    const size_t equals = param.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw io::UsageError(fmt::format("--param takes NAME=VALUE, and not \"{}\"", param));
    }
    options.param(param.substr(0, equals), param.substr(equals + 1));
  }
  return options;
}

QueryFile::Handle QueryFile::parse_leniently() const {
  flowjit_query* query = nullptr;
  wrapper::call(embed::parse_leniently, wrapper::text_of(text_), options().handle(), &query);
  return {query, flowjit_query_free};
}

int for_each_flow_file(const std::vector<std::string>& paths,
                       const std::function<int(const std::string&)>& command) {
  const std::vector<std::string> files = flow_files(paths);
  if (files.empty()) throw io::UsageError("found no .flow file in " + io::joined(paths));
  int status = kDone;
  for (const std::string& path : files) {
    status = std::max(status, guarded([&] { return command(path); }));
  }
  return status;
}

std::string format_query(const std::string& name, const std::string& text) {
  std::string formatted = text;
  flowjit_error* error = nullptr;
  if (embed::format_text(name, formatted, &error) != FLOWJIT_OK) throw Error(error);
  return formatted;
}

void show_report(const Error& report, job::Inputs& inputs,
                 const std::vector<std::string_view>& skipped) {
  if (report.status() != FLOWJIT_OK && job::count_errors(report) == 0) throw Error(report);
  for (const flowjit_diagnostic* each : report.diagnostics()) {
    if (std::ranges::count(skipped, each->kind) == 0) show_diagnostics(each->rendered);
  }
  if (report.status() == FLOWJIT_OK) return;
  for (const job::Input& input : inputs) {
    for (const io::Column& column : input.columns) {
      if (!column.hint.empty()) show_note(column.hint);
    }
  }
}

std::optional<Program> compile_with_inputs(const Query& query, job::Inputs& inputs,
                                           Options& options,
                                           const std::vector<std::string_view>& skipped) {
  const Error report = job::check_with_inputs(query.handle(), inputs, options);
  show_report(report, inputs, skipped);
  if (report.status() != FLOWJIT_OK) return std::nullopt;
  return Program(query, options);
}

}  // namespace flowjit::cli
