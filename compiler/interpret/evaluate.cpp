#include "compiler/interpret/evaluate.h"

#include <algorithm>

namespace flowjit::interpret {
namespace {

using plan::Expr;
using plan::ExprKind;
using plan::StatementKind;

Value call(const Expr& expr, const Scope& scope) {
  std::vector<Value> values;
  values.reserve(expr.arguments.size());
  for (const auto& argument : expr.arguments) values.push_back(evaluate(*argument, scope));
  if (!expr.call->takes_nulls && std::ranges::any_of(values, &Value::is_null)) {
    return Value(expr.type);
  }
  std::vector<Datum> arguments(values.size());
  std::ranges::transform(values, arguments.begin(), &Value::datum);
  Scratch scratch;
  GuessedReadings* guessed = scope.row != nullptr ? scope.row->guessed : nullptr;
  if (guessed != nullptr) std::swap(*guessed, scratch.guessed);
  Datum result;
  const bool done = expr.call->kernel(*expr.call, scratch, arguments.data(), result);
  if (guessed != nullptr) std::swap(*guessed, scratch.guessed);
  if (!done) throw Failure(scratch.failure, expr.span);
  return Value(expr.type, result);
}

// `decisive` is the value that settles it: false for `and`, true for `or`.
Value connective(const Expr& expr, const Scope& scope, bool decisive) {
  bool unknown = false;
  for (const auto& argument : expr.arguments) {
    const Value value = evaluate(*argument, scope);
    if (value.is_null()) {
      unknown = true;
    } else if (is_true(value) == decisive) {
      return make_bool(decisive);
    }
  }
  return unknown ? Value(kBool) : make_bool(!decisive);
}

Value coalesce(const Expr& expr, const Scope& scope) {
  for (const auto& argument : expr.arguments) {
    Value value = evaluate(*argument, scope);
    if (!value.is_null()) return value;
  }
  return Value(expr.type);
}

Value time_value(int64_t time) { return make_integer(kTime, time); }

// Gives a verdict if a statement ended the handler.
std::optional<Verdict> run_block(const plan::Block& block, const Scope& scope,
                                 const TimerRequest& request, const ProcessRequest& process) {
  for (const plan::Statement& statement : block) {
    if (statement.kind == StatementKind::Return) return Verdict{statement.fire, statement.purge};
    Value value = statement.value ? evaluate(*statement.value, scope) : Value();
    if (statement.kind == StatementKind::Emit || statement.kind == StatementKind::Clear) {
      process(statement, scope);
    } else if (statement.kind == StatementKind::SetLocal) {
      scope.locals[statement.index] = std::move(value);
    } else if (statement.kind == StatementKind::SetState) {
      scope.state[statement.index] = std::move(value);
      if (process) process(statement, scope);
    } else if (statement.kind == StatementKind::If) {
      const plan::Block& branch = is_true(value) ? statement.then : statement.otherwise;
      if (const auto verdict = run_block(branch, scope, request, process)) return verdict;
    } else if (value.is_null()) {
      continue;
    } else if (statement.kind == StatementKind::For) {
      const Parts parts(value.datum().text);
      const Type element = value.type().element();
      for (size_t index = 0; index < parts.size(); ++index) {
        scope.locals[statement.index] = Value(element, parts.at(index, element));
        if (const auto verdict = run_block(statement.then, scope, request, process)) return verdict;
      }
    } else {
      request(statement, integer(value));
    }
  }
  return std::nullopt;
}

}  // namespace

Value evaluate(const Expr& expr, const Scope& scope) {
  switch (expr.kind) {
    case ExprKind::Literal:
      return expr.literal;
    case ExprKind::Column:
      return scope.row->values[expr.index];
    case ExprKind::Call:
      return call(expr, scope);
    case ExprKind::And:
      return connective(expr, scope, false);
    case ExprKind::Or:
      return connective(expr, scope, true);
    case ExprKind::Coalesce:
      return coalesce(expr, scope);
    case ExprKind::If:
      return evaluate(*expr.arguments[is_true(evaluate(*expr.arguments[0], scope)) ? 1 : 2], scope);
    case ExprKind::IsNull:
      return make_bool(evaluate(*expr.arguments[0], scope).is_null());
    case ExprKind::RowTime:
      return time_value(scope.row->time);
    case ExprKind::Flushed:
      return make_bool(scope.row->flushed);
    case ExprKind::Aggregate:
      return scope.aggregates[expr.index];
    case ExprKind::Previous:
      return scope.previous[expr.index];
    case ExprKind::Expired:
      return make_bool(scope.is_expired);
    case ExprKind::Pane:
      return make_integer(kInt, scope.pane);
    case ExprKind::FiredBy:
      return Value(kString, Datum::of_text(scope.fired_by));
    case ExprKind::WindowStart:
      return scope.bounds ? time_value(scope.bounds->start) : Value(kTime);
    case ExprKind::WindowEnd:
      return scope.bounds ? time_value(scope.bounds->end) : Value(kTime);
    case ExprKind::WindowLast:
      return scope.bounds ? time_value(scope.bounds->last()) : Value(kTime);
    case ExprKind::FiredAt:
    case ExprKind::Now:
      return time_value(scope.now);
    case ExprKind::Watermark:
      return time_value(scope.watermark);
    case ExprKind::Clock:
      return time_value(scope.clock);
    case ExprKind::Argument:
      return scope.arguments[expr.index];
    case ExprKind::Local:
      return scope.locals[expr.index];
    case ExprKind::State:
      return scope.state[expr.index];
    case ExprKind::OtherState:
      break;  // Aggregates are recomputed, never merged.
  }
  throw std::logic_error("the interpreter met an expression that it does not read");
}

std::vector<Value> evaluate_all(std::span<const plan::ExprPtr> exprs, const Scope& scope) {
  std::vector<Value> values;
  for (const auto& expr : exprs) values.push_back(evaluate(*expr, scope));
  return values;
}

void define(std::span<const plan::Definition> definitions, Row& row, Scope scope) {
  scope.row = &row;
  for (const auto& [column, value] : definitions) row.values[column] = evaluate(*value, scope);
}

Verdict run_handler(const plan::Handler& handler, Scope scope, const TimerRequest& request,
                    const ProcessRequest& process) {
  std::vector<Value> locals(handler.locals.begin(), handler.locals.end());
  scope.locals = locals;
  return run_block(handler.body, scope, request, process).value_or(Verdict{});
}

std::vector<Value> initial_state(std::span<const plan::StateVariable> variables) {
  std::vector<Value> state;
  for (const auto& variable : variables) {
    state.emplace_back(variable.type, variable.initial.datum());
  }
  return state;
}

}  // namespace flowjit::interpret
