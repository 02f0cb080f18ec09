#pragma once

#include <memory>
#include <string>
#include <vector>

#include "flowjit/flowjit.hpp"
#include "hosts/cli/commands.h"

namespace flowjit::cli {

// What messages call a query that is not in a file.
inline constexpr const char* kTextName = "<query>";

// A query's text and params, with imports found beside the file that names them.
class QueryFile {
 public:
  explicit QueryFile(const QueryArguments& arguments);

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

// Every error and warning.
Error check_query(const flowjit_query* query, const Options& options);

}  // namespace flowjit::cli
