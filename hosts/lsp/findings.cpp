#include <algorithm>

#include "hosts/lsp/draft.h"
#include "hosts/lsp/features.h"

namespace flowjit::lsp {
namespace {

// Which of the query's own imports leads to each file.
class ImportRoutes {
 public:
  explicit ImportRoutes(const Draft& draft) {
    std::optional<Range> own;
    for (const syntax::Part* part : draft.program().parts) {
      if (!part->declaration || part->declaration->kind != syntax::DeclarationKind::Import)
        continue;
      const auto& [path, span] = part->declaration->name;
      if (span.file == 0) own = draft.locate(span).value_or(FileRange()).range;
      routes_.try_emplace(path_beside(draft.sources().name(span.file), path),
                          own.value_or(Range()));
    }
  }

  Range to(const std::string& path) const {
    const auto found = routes_.find(path);
    return found != routes_.end() ? found->second : Range();
  }

 private:
  std::map<std::string, Range> routes_;
};

}  // namespace

std::vector<Finding> findings(const Workspace& workspace, const std::string& path) {
  const std::string& text = workspace.documents.at(path).text;
  const Draft draft(workspace, path, text);
  const ImportRoutes routes(draft);
  std::vector<Finding> found;
  const auto add = [&](const Diagnostic& diagnostic, const FileRange& place) {
    Finding finding{
        place.range, diagnostic.severity, std::string(kind_name(diagnostic.kind)),
        diagnostic.message + (diagnostic.hint.empty() ? "" : "\nhint: " + diagnostic.hint)};
    if (place.path != path) {
      finding.range = routes.to(place.path);
      finding.in_import = place;
    }
    found.push_back(std::move(finding));
  };

  // What stops the real text from being checked: its syntax, or an import.
  const auto real = parse_query({.file_name = path,
                                 .text = text,
                                 .resolve_import = [&](const auto& file, const auto& importer) {
                                   return workspace.import(file, importer);
                                 }});
  uint32_t sound_to = UINT32_MAX;
  if (!real.program) {
    const bool has_imports_whole =
        !draft.has_mended_import() &&
        std::ranges::count(real.diagnostics, DiagnosticKind::Import, &Diagnostic::kind) == 0;
    sound_to = has_imports_whole && draft.program().files ? draft.mended().sound_to() : 0;
    for (const Diagnostic& each : real.diagnostics) {
      const auto [file, begin, end] = each.span;
      add(each, {real.sources->name(file), range_of(real.sources->text(file), begin, end)});
    }
  }
  for (const Diagnostic& each : draft.diagnostics()) {
    const std::optional<FileRange> place = draft.locate(each.span);
    if (place && sound_to > 0 && (each.span.file != 0 || each.span.end <= sound_to))
      add(each, *place);
  }
  for (const Diagnostic& each : draft.data_warnings()) {
    if (real.program && !has_errors(real.diagnostics))
      add(each, {path, range_of(draft.mended().original(), each.span.begin, each.span.end)});
  }
  return found;
}

}  // namespace flowjit::lsp
