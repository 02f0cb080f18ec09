#include "hosts/flink/native/source_query.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

#include "embed/failure.h"
#include "hosts/flink/native/fields.h"

namespace flowjit::flink {

ReadQuery read_query(std::string_view packed) {
  FieldReader in(packed);
  QueryText source{in.text(), in.text()};
  source.wording.param = R"(--param NAME=VALUE, or in Java FlowQuery.param("NAME", VALUE))";
  for (size_t left = in.count(); left > 0; --left) {
    std::string name = in.text();
    source.params.emplace_back(std::move(name), in.text());
  }
  std::map<std::string, std::string> imports;
  while (!in.at_end()) {
    const std::string name = in.text();
    imports[name] = in.text();
  }

  FieldWriter added;
  source.resolve_import = [&](const std::string& path, const std::string& importer) {
    const std::string name =
        (std::filesystem::path(importer).parent_path() / path).lexically_normal();
    if (!imports.contains(name)) {
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(name, ignored)) {
        return ImportedFile{.error = "there is no file " + name};
      }
      std::ifstream file(name, std::ios::binary);
      if (!file) return ImportedFile{.error = "cannot open " + name};
      imports[name].assign(std::istreambuf_iterator<char>(file), {});
      added.text(name);
      added.text(imports[name]);
    }
    return ImportedFile{name, imports[name]};
  };
  Query query = parse_query(source);
  if (has_errors(query.diagnostics)) throw embed::query_failure(query.diagnostics, query.sources);
  if (query.zone.precision().is_nanos()) {
    refuse(query, {}, "inside Flink a query cannot count in nanoseconds",
           "declare `precision us` to drop the finer digits, or run it with `flowjit run`");
  }
  return {std::move(query), std::string(packed) + added.bytes()};
}

void refuse(const Query& query, Span span, std::string message, std::string hint) {
  throw embed::query_failure(
      {{DiagnosticKind::Pipeline, Severity::Error, span, std::move(message), std::move(hint)}},
      query.sources);
}

}  // namespace flowjit::flink
