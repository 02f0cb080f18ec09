#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/program.h"
#include "compiler/check/query.h"
#include "compiler/check/stdlib.h"

namespace flowjit::check {

using Kind = DiagnosticKind;

// Ends the check, once the reason has been reported.
struct GiveUp {};

// What every part of one pass over a query shares.
struct Context {
  const Query& query;
  const Program& program;
  Stdlib& stdlib;
  std::span<const std::shared_ptr<const HostFunction>> host_functions;
  bool wants_plan = false;

  std::vector<Diagnostic> diagnostics;
  bool guessed = false;  // A blank column got a type, so there must be another pass.
  bool patient =
      false;  // There are passes to spare, so a doubtful guess can wait for a better one.
  // The body of a declaration is being checked on its own, with no actual arguments.
  bool generic = false;
  bool wants_nanos = false;  // As in CheckedQuery.
  // In an input that has whichever columns the query reads, `tick` is one of them.
  bool discovers_tick = false;
  Span library_use;  // What stands for the standard library's spans.
  std::vector<const syntax::Declaration*> inlining;
  size_t depth = 0;
  size_t work = 0;
  Probe* probe = nullptr;

  // These give an unknown value.
  Typed error(Kind kind, Span span, std::string message, std::string hint = "");
  Typed wrong_type(const Typed& value, std::string_view what, std::string_view wanted,
                   std::string hint = "");

  void warn(Kind kind, Span span, std::string message, std::string hint);
  [[noreturn]] void give_up(Span span, std::string message, std::string hint = "");
  // Counts work toward the limit that stops a query from growing without bound.
  void spend(size_t nodes, Span span);
  void spend_on_constant(size_t bytes, Span span);

  Precision precision() const { return query.zone.precision(); }
  Span place(Span span) const { return span.file == kStdlibFile ? library_use : span; }
  // Only state may have a `typeof`.
  using TypeOf = std::function<std::optional<Type>(const syntax::TypeName&)>;
  std::optional<Type> resolve(const syntax::TypeName& type, const TypeOf& type_of = {});
  // It reports a type that is past the limits.
  bool allows(Type type, Span span);
  // Gives a blank column the type that its use needs.
  void wish(const Typed& value, Type type);
};

}  // namespace flowjit::check
