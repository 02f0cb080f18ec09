#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/interpret/row.h"

namespace flowjit::interpret {

// An expression failed. Whoever catches it makes it a bad row or a RunError.
struct Failure : std::runtime_error {
  Failure(const std::string& cause, Span span) : std::runtime_error(cause), span(span) {}

  Span span;
};

struct Bounds {
  int64_t start = 0;
  int64_t end = 0;

  int64_t last() const { return end - 1; }
  friend bool operator==(Bounds, Bounds) = default;
};

// What an expression can read. The checker sees to it that it reads only what is set.
struct Scope {
  const Row* row = nullptr;
  std::span<const Value> aggregates;
  std::span<const Value> previous;
  std::optional<Bounds> bounds;
  int64_t pane = 0;
  std::string_view fired_by;
  bool is_expired = false;
  int64_t now = 0;  // Also fired_at().
  int64_t watermark = 0;
  int64_t clock = 0;
  std::span<const Value> arguments;
  std::span<Value> locals;
  std::span<Value> state;
};

Value evaluate(const plan::Expr& expr, const Scope& scope);
inline Value evaluate(const plan::Expr& expr, const Row& row) {
  return evaluate(expr, Scope{.row = &row});
}
std::vector<Value> evaluate_all(std::span<const plan::ExprPtr> exprs, const Scope& scope);
inline std::vector<Value> evaluate_all(std::span<const plan::ExprPtr> exprs, const Row& row) {
  return evaluate_all(exprs, Scope{.row = &row});
}
// Sets each definition's column in `row`.
void define(std::span<const plan::Definition> definitions, Row& row, Scope scope = {});

struct Verdict {
  bool fire = false;
  bool purge = false;
};

// Takes a statement that sets or cancels a timer, and its time.
using TimerRequest = std::function<void(const plan::Statement&, int64_t)>;

// A process's: it does an `emit` or a `clear`, and is told of each assignment to state afterwards.
using ProcessRequest = std::function<void(const plan::Statement&, const Scope&)>;
Verdict run_handler(const plan::Handler& handler, Scope scope, const TimerRequest& request = {},
                    const ProcessRequest& process = {});
std::vector<Value> initial_state(std::span<const plan::StateVariable> variables);

// Runs `work`, in which a failure is no single row's fault and so stops the run.
template <typename Work>
auto fatally(const Work& work, Origin origin = {}) {
  try {
    return work();
  } catch (const Failure& failure) {
    throw RunError(failure.what(), failure.span, origin);
  }
}

}  // namespace flowjit::interpret
