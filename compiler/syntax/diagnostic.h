#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "compiler/syntax/source.h"

namespace flowjit {

enum class Severity : uint8_t { Error, Warning };

enum class DiagnosticKind : uint8_t {
  Encoding,
  Syntax,
  BadLiteral,
  Limit,
  Import,
  Duplicate,
  UnknownZone,
  UnknownType,
  UnknownColumn,
  AmbiguousColumn,
  UnsupportedColumn,
  MissingColumn,
  UnknownFunction,
  UnknownTrigger,
  UnknownStream,
  UnknownName,
  Param,
  Arguments,
  TypeMismatch,
  NotConstant,
  BadConstant,
  Misplaced,
  NeedsName,
  Recursion,
  Pipeline,
  Window,
  Merge,
  Join,
  Union,
  Test,
  // The warnings.
  UnboundedState,
  RepeatedFirings,
  NoEventTime,
  ShortExpiry,
  HiddenParam,
  ArrivalOrder,
  NothingToRank,
};
inline constexpr auto kLastDiagnosticKind = DiagnosticKind::NothingToRank;

// "unknown-column"
std::string_view kind_name(DiagnosticKind kind);

struct Diagnostic {
  DiagnosticKind kind = DiagnosticKind::Syntax;
  Severity severity = Severity::Error;
  Span span;  // Empty and at 0 when it is about no place in the text.
  std::string message;
  std::string hint;  // May be empty.
};

bool has_errors(std::span<const Diagnostic> diagnostics);

// "FILE:LINE:COLUMN: error: MESSAGE", the excerpt and the hint. It ends in a line break.
std::string render(const Diagnostic& diagnostic, const SourceSet& sources);

}  // namespace flowjit
