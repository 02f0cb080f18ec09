#include "compiler/check/context.h"

#include <algorithm>
#include <array>

#include "base/value_text.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

constexpr size_t kMaxDiagnostics = 100;
constexpr size_t kMaxWork = 500'000;

// A body is checked at each use, which may find the same fault again.
void add_once(std::vector<Diagnostic>& diagnostics, Diagnostic added) {
  const bool seen = std::ranges::any_of(diagnostics, [&](const Diagnostic& d) {
    return d.kind == added.kind && d.span.file == added.span.file &&
           d.span.begin == added.span.begin && d.span.end == added.span.end &&
           (d.message == added.message || d.span.end > 0);
  });
  if (!seen) diagnostics.push_back(std::move(added));
}

}  // namespace

Typed Context::error(Kind kind, Span span, std::string message, std::string hint) {
  if (span.file == kStdlibFile) {
    message = "these arguments do not fit: " + message;
    hint.clear();
    if (kind == Kind::Merge) kind = Kind::TypeMismatch;
  }
  add_once(diagnostics, {kind, Severity::Error, place(span), std::move(message), std::move(hint)});
  if (diagnostics.size() >= kMaxDiagnostics) throw GiveUp{};
  return {.span = span};
}

Typed Context::wrong_type(const Typed& value, std::string_view what, std::string_view wanted,
                          std::string hint) {
  if (hint.empty() && value.is(TypeKind::String) && value.expr->kind == plan::ExprKind::Column) {
    hint =
        "declare the column's type with `input`, and a value that does not fit is named, with "
        "its place";
  }
  return error(Kind::TypeMismatch, value.span,
               fmt::format("{} must be {}, not {}", what, wanted, a_type(value.type())),
               std::move(hint));
}

void Context::warn(Kind kind, Span span, std::string message, std::string hint) {
  if (diagnostics.size() >= kMaxDiagnostics / 2) return;
  add_once(diagnostics, {kind, Severity::Warning, span, std::move(message), std::move(hint)});
}

void Context::give_up(Span span, std::string message, std::string hint) {
  error(Kind::Limit, span, std::move(message), std::move(hint));
  throw GiveUp{};
}

void Context::spend(size_t nodes, Span span) {
  work += nodes;
  if (work > kMaxWork) {
    give_up(span, fmt::format("with every `fn` written out, the query has over {} terms", kMaxWork),
            "work out what is used often once, with `let`");
  }
}

void Context::spend_on_constant(size_t bytes, Span span) {
  constexpr size_t kTermBytes = 16;
  if (bytes / kTermBytes > kMaxWork) {
    give_up(span, fmt::format("this constant takes over {} MB", kMaxWork * kTermBytes / 1'000'000),
            "read so much data from an input or a `table`");
  }
  spend(bytes / kTermBytes, span);
}

void Context::wish(const Typed& value, Type type) {
  if (value.blank == nullptr || value.blank->kind != TypeKind::Null || type.kind == TypeKind::Null)
    return;
  *value.blank = type;
  guessed = true;
}

}  // namespace flowjit::check
