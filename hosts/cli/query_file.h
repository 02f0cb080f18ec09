#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hosts/cli/commands.h"
#include "io/job/library.h"
#include "io/job/typing.h"

namespace flowjit::cli {

using job::Query;

// What messages call a query that is not in a file.
inline constexpr const char* kTextName = "<query>";

// A query's text and params, with imports found beside the file that names them.
class QueryFile {
 public:
  explicit QueryFile(const job::QuerySettings& arguments);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  // The query's own file, and those that parsing has imported.
  const std::vector<std::string>& paths() const { return *paths_; }

  Options options() const;
  Query parse() const { return Query(text_, options()); }

  using Handle = std::shared_ptr<flowjit_query>;
  // Gives a query even if it has errors.
  Handle parse_leniently() const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::string> params_;
  std::shared_ptr<std::vector<std::string>> paths_;
};

// Throws UsageError if it cannot be read.
std::string read_query(const std::string& path);

// Runs `command` on the files given and the .flow files under the folders given. It goes on after a
// failure, and gives the worst status.
int for_each_flow_file(const std::vector<std::string>& paths,
                       const std::function<int(const std::string&)>& command);

// Throws if the text has a syntax error.
std::string format_query(const std::string& name, const std::string& text);

// Shows a check's diagnostics, but for those of the `skipped` kinds, and why a column is a string
// where that is the trouble.
void show_report(const Error& report, job::Inputs& inputs,
                 const std::vector<std::string_view>& skipped = {});

// Shows the warnings, as show_report does. If the query is wrong, shows why and gives nothing.
std::optional<Program> compile_with_inputs(const Query& query, job::Inputs& inputs,
                                           Options& options,
                                           const std::vector<std::string_view>& skipped = {});

}  // namespace flowjit::cli
