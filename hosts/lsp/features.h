#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hosts/lsp/positions.h"
#include "hosts/lsp/workspace.h"

// What the server answers, apart from how the protocol spells it. `path` is of an open document.
namespace flowjit::lsp {

struct Finding {
  Range range;
  Severity severity = Severity::Error;
  std::string code;
  std::string message;
  std::optional<FileRange> in_import;  // Then `range` is that of the `import`.
};

struct Hover {
  Range range;
  std::string markdown;
};

struct Suggestion {
  // The protocol's numbers.
  enum class Kind : uint8_t {
    Function = 3,
    Column = 5,
    Variable = 6,
    Stream = 9,
    Keyword = 14,
    Param = 21,
    Event = 23,
    Type = 25
  };

  std::string label;
  Kind kind = Kind::Keyword;
  std::string detail;
  std::string markdown;
};

struct Completion {
  Range replaced;
  std::vector<Suggestion> suggestions;  // The likeliest kinds first.
};

// Each in the file of its name.
std::vector<Finding> findings(const Workspace& workspace, const std::string& path);
Completion completion(const Workspace& workspace, const std::string& path, Position position);
// In lookup.cpp.
std::optional<Hover> hover(const Workspace& workspace, const std::string& path, Position position);
std::optional<FileRange> definition(const Workspace& workspace, const std::string& path,
                                    Position position);

}  // namespace flowjit::lsp
