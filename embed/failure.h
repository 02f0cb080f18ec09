#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/diagnostic.h"
#include "embed/info.h"

namespace flowjit::embed {

// Thrown inside the library, and turned into a flowjit_error at its edge.
struct Failure {
  flowjit_status status = FLOWJIT_INTERNAL;
  std::string detail;
  std::vector<Diagnostic> diagnostics;
  std::shared_ptr<const SourceSet> sources;  // Of the diagnostics.
  size_t input = FLOWJIT_NONE;
  int64_t label = 0;
  std::string row;  // "row 12 of orders"
};

[[noreturn]] void misuse(std::string message);
inline void require(bool condition, const char* message) {
  if (!condition) misuse(message);
}
inline std::string_view view_of(flowjit_text text) {
  require(text.data != nullptr || text.size == 0, "a text has a size but no data");
  return text.size == 0 ? "" : std::string_view(text.data, text.size);
}

// Its status is FLOWJIT_OK if there are only warnings.
Failure query_failure(std::vector<Diagnostic> diagnostics,
                      std::shared_ptr<const SourceSet> sources);

void describe(std::span<const Diagnostic> diagnostics, const SourceSet& sources, Strings& strings,
              InfoList<flowjit_diagnostic>& list);

// These two are for catch blocks.
Failure current_failure();
flowjit_status report_current_failure(flowjit_error** error) noexcept;

// Runs the body of a C function, so that no exception leaves it.
template <typename Body>
flowjit_status guarded(flowjit_error** error, Body&& body) noexcept {
  try {
    body();
    return FLOWJIT_OK;
  } catch (...) {
    return report_current_failure(error);
  }
}

// To be freed by flowjit_text_free.
flowjit_text give_text(std::string_view text);

}  // namespace flowjit::embed
