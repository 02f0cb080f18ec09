#pragma once

#include <map>
#include <string>

#include "compiler/check/query.h"

namespace flowjit::lsp {

// The files as the user sees them: the editor's text of those that are open, and else the disk's.
class Workspace {
 public:
  struct Document {
    std::string uri;
    std::string text;
    int64_t version = 0;
  };

  ImportedFile import(const std::string& path, const std::string& importer) const;
  // As the editor spells it, if the file is open.
  std::string uri(const std::string& path) const;

  std::map<std::string, Document> documents;  // By path.
};

// The absolute path of what the file `from` names.
std::string path_beside(const std::string& from, const std::string& path);
// As the compiler counts its bytes. Empty if it refuses the text.
std::string plain_text(std::string_view text);

}  // namespace flowjit::lsp
