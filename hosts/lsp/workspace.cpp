#include "hosts/lsp/workspace.h"

#include <filesystem>

#include "compiler/syntax/parse.h"
#include "hosts/lsp/positions.h"
#include "io/files/whole_file.h"

namespace flowjit::lsp {

ImportedFile Workspace::import(const std::string& path, const std::string& importer) const {
  ImportedFile file{path_beside(importer, path)};
  if (const auto open = documents.find(file.name); open != documents.end()) {
    file.text = open->second.text;
    return file;
  }
  // A pipe or a device could keep the server waiting.
  if (const auto stamp = io::stamp_of(file.name); stamp && !stamp->regular()) {
    file.error = "it is not a file";
    return file;
  }
  try {
    file.text = io::read_file(file.name, syntax::kMaxQueryBytes + 1);
  } catch (const std::system_error& error) {
    file.error = error.what();
  }
  return file;
}

std::string Workspace::uri(const std::string& path) const {
  const auto open = documents.find(path);
  return open != documents.end() ? open->second.uri : uri_of(path);
}

std::string path_beside(const std::string& from, const std::string& path) {
  const std::filesystem::path folder =
      from.starts_with('/') ? std::filesystem::path(from).parent_path() : ".";
  return std::filesystem::absolute(folder / path).lexically_normal();
}

std::string plain_text(std::string_view text) {
  SourceSet sources;
  std::vector<Diagnostic> ignored;
  return syntax::add_source(sources, "", text, ignored) ? sources.text(0) : "";
}

}  // namespace flowjit::lsp
