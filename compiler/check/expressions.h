#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/build.h"

namespace flowjit::check {

// What the names in an expression mean. This one has just the params, so it is that of constants.
class Scope {
 public:
  explicit Scope(Context& context) : context(context) {}
  virtual ~Scope() = default;

  // What hides a param of that name.
  virtual std::optional<Typed> find(const syntax::Expr& path);
  // The same for the start of a longer path.
  virtual std::optional<Typed> find_whole(const syntax::Expr& path) { return find(path); }
  // Whether data that is still unknown may bring a column that hides `tick`.
  virtual bool may_find_tick() const { return false; }
  // For a name that is no param either.
  virtual Typed missing(const syntax::Expr& path);
  // A call of an aggregate, built in or not.
  virtual Typed aggregate(const syntax::Expr& call);
  // A call of row_time, flushed, previous, next, interpolate, pane, fired_at or fired_by.
  virtual Typed positional(const syntax::Expr& call);
  // Adds what `find` finds.
  virtual void list(std::vector<Symbol>& /*symbols*/) const {}

  Context& context;

 protected:
  // It suggests the nearest name in scope, if there is one, in place of `hint`.
  Typed unknown_name(const syntax::Expr& path, std::string hint);
};

// Those of the scope, and then the params.
std::vector<Symbol> symbols_of(const Scope& scope);
// Tells the context's probe, if it asks about this name.
void answer_probe(Span name, const Typed& value, const Scope& scope);

Typed check(const syntax::Expr& expr, Scope& scope);
// The same, where a duration may be in `mo` or `y`.
Typed check_period(const syntax::Expr& expr, Scope& scope);

// The arguments of a fn, a trigger or an aggregate, in its parameters' types. Unknown if wrong.
std::vector<Typed> check_arguments(const syntax::Expr& call, const syntax::Declaration& callee,
                                   Scope& scope);
// Stand-ins for them, to check a declaration on its own.
std::vector<Typed> generic_arguments(Context& context, const syntax::Declaration& callee);
Typed inline_function(const syntax::Declaration& function, std::span<const Typed> arguments,
                      Scope& caller);

// Whether a call has from `least` to `most` arguments, not counting a filter. It reports if not.
bool has_arguments(Context& context, const syntax::Expr& call, size_t least, size_t most);
// A fn or an aggregate of the user's, or else of the standard library.
const syntax::Declaration* find_function(Context& context, const syntax::Name& name);

// Constants. After an error they give a harmless value.
int64_t constant_count(Context& context, const syntax::Expr& expr, std::string_view what,
                       int64_t least, int64_t most = INT64_MAX);
int64_t constant_duration(Context& context, const syntax::Expr& expr, std::string_view what,
                          int64_t least = kBeforeAll);
// Nothing after an error.
std::optional<Period> constant_period(Context& context, const syntax::Expr& expr,
                                      std::string_view what);
// A constant of `type` that is not null, or else unknown.
Typed constant_of(Context& context, const Typed& value, Type type, std::string_view what);

// In functions.cpp.
Typed check_call(const syntax::Expr& call, Scope& scope);
std::vector<std::string> function_names();

}  // namespace flowjit::check
