#pragma once

#include <map>
#include <string>

#include "compiler/check/query.h"

namespace flowjit {

inline Schema sample_schema() {
  return {{{"ts", kTime},
           {"k", kString},
           {"v", kInt},
           {"x", kFloat},
           {"amount", decimal_type(2)},
           {"ok", kBool},
           {"bid.price", kInt}}};
}

inline ImportedFile sample_import(const std::string& path, const std::string& /*importer*/) {
  const std::map<std::string, std::string> files{
      {"lib.flow", "import \"lib.flow\" fn twice(n: int) = 2 * n"}, {"stages.flow", "where true"}};
  return files.contains(path) ? ImportedFile{path, files.at(path)}
                              : ImportedFile{.error = "no such file"};
}

// A query checked with the same schema for every input.
struct Checked : CheckedQuery {
  explicit Checked(const std::string& text, const std::optional<Schema>& schema = sample_schema())
      : query(parse_query({"q.flow", text, {}, sample_import})) {
    CheckOptions options;
    options.schemas.assign(query.inputs.size(), schema);
    CheckedQuery::operator=(check_query(query, options));
  }

  std::string report() const {
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic, *query.sources);
    return text;
  }

  // "name: type, ..." of the main output, or else the errors.
  std::string columns() const {
    if (!plan) return report();
    std::string text;
    for (const auto& column : plan->outputs.at(0).columns) {
      text += (text.empty() ? "" : ", ") + column.name + ": " + type_name(column.type);
    }
    return text;
  }

  Query query;
};

}  // namespace flowjit
