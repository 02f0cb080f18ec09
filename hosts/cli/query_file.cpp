#include "hosts/cli/query_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "flowjit/tools.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/files.h"
#include "hosts/cli/text.h"
#include "io/formats/format.h"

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
    return read_file(path, kMostQueryBytes);
  } catch (const std::system_error& error) {
    const bool is_text =
        path.find_first_of(" \n|(") != std::string::npos && !path.ends_with(".flow");
    throw UsageError(
        fmt::format("{}{}", error.what(), is_text ? "; a query's text goes after -e" : ""));
  }
}

QueryFile::QueryFile(const QueryArguments& arguments)
    : params_(arguments.params), paths_(std::make_shared<std::vector<std::string>>()) {
  if (arguments.text) {
    name_ = kTextName;
    text_ = *arguments.text;
    return;
  }
  if (io::format_of_path(arguments.path)) {
    throw UsageError(fmt::format(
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
      .wording(FLOWJIT_SAY_PARAM, "--param NAME=VALUE");
  options.importer([paths = paths_](const std::string& from, const std::string& path) {
    const std::string name = import_path(from, path);
    paths->push_back(name);
    return Import{name, read_file(name == "-" ? "./-" : name, kMostQueryBytes)};
  });
  for (const std::string& param : params_) {
    const size_t equals = param.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw UsageError(fmt::format("--param takes NAME=VALUE, and not \"{}\"", param));
    }
    options.param(param.substr(0, equals), param.substr(equals + 1));
  }
  return options;
}

QueryFile::Handle QueryFile::parse_leniently() const {
  flowjit_query* query = nullptr;
  wrapper::call(flowjit_tools_parse_leniently, wrapper::text_of(text_), options().handle(), &query);
  return {query, flowjit_query_free};
}

int for_each_flow_file(const std::vector<std::string>& paths,
                       const std::function<int(const std::string&)>& command) {
  const std::vector<std::string> files = flow_files(paths);
  if (files.empty()) throw UsageError("found no .flow file in " + joined(paths));
  int status = kDone;
  for (const std::string& path : files) {
    status = std::max(status, guarded([&] { return command(path); }));
  }
  return status;
}

std::string format_query(const std::string& name, const std::string& text) {
  std::string formatted;
  flowjit_error* error = nullptr;
  if (flowjit_tools_format(name, text, formatted, &error) != FLOWJIT_OK) throw Error(error);
  return formatted;
}

Error check_query(const flowjit_query* query, const Options& options) {
  flowjit_error* report = nullptr;
  flowjit_check(query, options.handle(), &report);
  return Error(report);
}

}  // namespace flowjit::cli
