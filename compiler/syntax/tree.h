#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/duration.h"
#include "runtime/source_span.h"

// The syntax tree: what was written, with nothing looked up.
namespace flowjit::syntax {

struct Name {
  std::string text;  // Empty if absent.
  Span span;
};

enum class ExprKind : uint8_t {
  Null,
  Bool,      // `text`
  Int,       // `text`, with its sign and without underscores
  Float,     // The same.
  String,    // `text`
  Duration,  // `duration`
  Format,    // An f-string: its pieces in order.
  Path,      // `path`
  List,
  Struct,  // Its members, each with a label or a path.
  Index,   // The whole, then the position or key.
  Member,  // Of the argument, named by `path[0]`.
  Call,    // Of `path[0]`.
  Negate,
  Not,
  Binary,  // The operator is `text`.
  And,     // Two or more.
  Or,
  Coalesce,
  IsNull,
  In,  // The value, then the list.
  If,
};

struct Expr {
  ExprKind kind = ExprKind::Null;
  Span span;
  std::string text;
  WrittenDuration duration;
  std::vector<Name> path;
  std::vector<Expr> arguments;
  bool has_filter = false;  // A call's last argument is what follows `where`.
  bool parenthesized = false;
  uint32_t depth = 1;

  // In a list.
  Name label;  // `label = ...`
  bool descending = false;

  // Where it has no label, it goes by the last name of its `path`.
  bool names_itself() const { return kind == ExprKind::Path || kind == ExprKind::Member; }
};

// The same for expressions that differ only in layout, comments and needless parentheses. Snapshots
// hold these texts, so they must not change.
std::string spelled(const Expr& expr);
// Of a call, its first `count` arguments and its filter.
std::string spelled_arguments(const Expr& call, size_t count);

// "a.b.c"
std::string dotted(const std::vector<Name>& path);

struct TypeName {
  Name name;    // "{" for a struct.
  Name number;  // In `decimal(2)`.
  std::vector<TypeName> parts;
  Name label;  // As a struct's member.
};

// A column or a parameter.
struct Variable {
  Name name;
  std::optional<TypeName> type;
};

enum class StatementKind : uint8_t { Let, Assign, If, For, Call, Emit, Clear, Result };

struct Statement {
  StatementKind kind = StatementKind::Result;
  Span span;
  Name name;
  std::optional<Expr> value;  // `x += e` has become `x = x + e`.
  std::vector<Statement> then;
  std::vector<Statement> otherwise;
  std::optional<Expr> target;  // Of an assignment: `x` or `m[k]`.
  Name second;                 // The `v` of `for k, v`, or the `*` of `emit *`.
  std::vector<Expr> items;     // Of `emit`.
};

struct State {
  Name name;
  TypeName type;
  std::optional<Expr> initial;
  Name merge;
};

struct Handler {
  Name event;
  std::vector<Statement> body;
};

// `failed(not ok){3,}`, or `no paid(ok)`.
struct PatternStep {
  Name name;
  Span span;
  bool is_negated = false;
  Expr condition;
  std::optional<Expr> least;  // Without it, the step takes one row.
  std::optional<Expr> most;   // Without it but with `least`, there is no most.
};

// A word such as `lag` and what follows it.
struct Option {
  Name word;
  std::vector<Expr> values;
  Name name;  // The stream of `late into`, or else the option's last word.
};

enum class StageKind : uint8_t {
  From,
  Time,
  Where,
  Let,
  Select,
  Drop,
  Unnest,
  Key,
  Window,
  Rolling,
  Process,
  Match,
  Sort,
  Distinct,
  Top,
  Join,
  Union,
  Limit,
  Into,
};

struct Stage {
  StageKind kind = StageKind::From;
  Span span;
  Name name;                  // Of a stream, or of an element.
  Name variant;               // A window's kind, `all`, `left` or `strict`.
  std::optional<Expr> value;  // A time, condition, size or count.
  std::vector<Expr> items;
  std::vector<Option> options;
  std::vector<State> states;
  std::vector<Handler> handlers;
  std::vector<PatternStep> steps;

  const Option* option(std::string_view word) const;
  bool reads_stream() const {
    return kind == StageKind::From || kind == StageKind::Join || kind == StageKind::Union;
  }
};

enum class DeclarationKind : uint8_t {
  Zone,
  Import,
  Param,
  Input,
  Table,
  Fn,
  Trigger,
  Aggregate,
  Precision
};

struct Declaration {
  DeclarationKind kind = DeclarationKind::Zone;
  Name name;  // Also the text of a zone or an import.
  std::optional<TypeName> type;
  std::vector<Variable> variables;
  std::optional<Expr> value;  // A default, a body or a result.
  std::vector<State> states;
  std::vector<Handler> handlers;
};

// A declaration or a stage.
struct Part {
  std::optional<Declaration> declaration;
  std::optional<Stage> stage;
  std::string canonical;  // Its text on one line, without comments.
};

struct Step {
  Name word;
  Span span;
  Name name;
  std::optional<Expr> value;
  std::optional<Span> table;  // With its brackets.
  bool any_order = false;
  std::vector<Part> parts;  // Of `query`.
};

struct Test {
  Name name;
  std::vector<Step> steps;
};

struct File {
  std::vector<Part> parts;
  std::vector<Test> tests;
};

}  // namespace flowjit::syntax
