#include "compiler/syntax/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/syntax/text.h"

namespace flowjit {

std::string_view kind_name(DiagnosticKind kind) {
  constexpr std::array kNames{"encoding",
                              "syntax",
                              "bad-literal",
                              "limit",
                              "import",
                              "duplicate",
                              "unknown-zone",
                              "unknown-type",
                              "unknown-column",
                              "ambiguous-column",
                              "unsupported-column",
                              "missing-column",
                              "unknown-function",
                              "unknown-trigger",
                              "unknown-stream",
                              "unknown-name",
                              "param",
                              "arguments",
                              "type-mismatch",
                              "not-constant",
                              "bad-constant",
                              "misplaced",
                              "needs-name",
                              "recursion",
                              "pipeline",
                              "window",
                              "merge",
                              "join",
                              "union",
                              "test",
                              "unbounded-state",
                              "repeated-firings",
                              "no-event-time",
                              "short-expiry",
                              "hidden-param",
                              "arrival-order",
                              "nothing-to-rank"};
  static_assert(kNames.size() == static_cast<size_t>(kLastDiagnosticKind) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

bool has_errors(std::span<const Diagnostic> diagnostics) {
  return std::ranges::any_of(diagnostics,
                             [](const Diagnostic& d) { return d.severity == Severity::Error; });
}

std::string render(const Diagnostic& diagnostic, const SourceSet& sources) {
  const Span span = diagnostic.span;
  const bool placed = span.end > 0;
  std::string text =
      fmt::format("{}: {}: {}\n", placed ? sources.place(span) : sources.name(span.file),
                  diagnostic.severity == Severity::Error ? "error" : "warning",
                  syntax::printable(diagnostic.message));
  if (placed) text += sources.excerpt(span);
  if (!diagnostic.hint.empty())
    text += fmt::format("hint: {}\n", syntax::printable(diagnostic.hint));
  return text;
}

}  // namespace flowjit
