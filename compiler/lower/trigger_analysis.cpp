#include "compiler/lower/trigger_analysis.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::Block;
using plan::Expr;
using plan::ExprKind;
using plan::Statement;
using plan::StatementKind;

bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    return test(statement) || any_statement(statement.then, test) ||
           any_statement(statement.otherwise, test);
  });
}

bool any_statement(const plan::Trigger& trigger,
                   const std::function<bool(const Statement&)>& test) {
  return std::ranges::any_of(handlers_of(trigger), [&](const plan::Handler* handler) {
    return any_statement(handler->body, test);
  });
}

bool is_bound(const Expr& expr) {
  return expr.kind == ExprKind::WindowLast || expr.kind == ExprKind::WindowEnd;
}

std::optional<bool> known_comparison(const Expr& call) {
  if (call.arguments.size() != 2) return {};
  const Expr& left = *call.arguments[0];
  const Expr& right = *call.arguments[1];
  const bool left_is_later = is_bound(left) && right.kind == ExprKind::Watermark;
  if (!left_is_later && !(is_bound(right) && left.kind == ExprKind::Watermark)) return {};
  switch (call.call->function) {
    case Function::Less:
    case Function::LessEqual:
      return !left_is_later;
    case Function::Greater:
    case Function::GreaterEqual:
      return left_is_later;
    default:
      return {};
  }
}

// The condition's value while the window is ahead of the watermark, if that settles it.
std::optional<bool> known_while_ahead(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::Literal:
      if (expr.literal.is_null()) return {};
      return expr.literal.datum().integer != 0;
    case ExprKind::IsNull:
      if (!is_bound(*expr.arguments[0])) return {};
      return false;
    case ExprKind::And:
    case ExprKind::Or: {
      const bool decisive = expr.kind == ExprKind::Or;
      for (const plan::ExprPtr& argument : expr.arguments) {
        if (const auto known = known_while_ahead(*argument); known != !decisive) return known;
      }
      return !decisive;
    }
    case ExprKind::Call:
      if (expr.call->function != Function::Not) return known_comparison(expr);
      if (const auto known = known_while_ahead(*expr.arguments[0])) return !*known;
      return {};
    default:
      return {};
  }
}

void append_simplified(Block& result, const Block& block) {
  for (const Statement& statement : block) {
    if (statement.kind == StatementKind::SetEventTimer && is_bound(*statement.value)) continue;
    if (statement.kind != StatementKind::If) {
      result.push_back(statement);
    } else if (const std::optional<bool> known = known_while_ahead(*statement.value)) {
      append_simplified(result, *known ? statement.then : statement.otherwise);
    } else {
      Statement choice{statement.kind, statement.span, 0, statement.value};
      append_simplified(choice.then, statement.then);
      append_simplified(choice.otherwise, statement.otherwise);
      result.push_back(std::move(choice));
    }
  }
}

bool is_never_null(const Expr& expr, uint32_t state) {
  const auto holds = [&](const plan::ExprPtr& argument) { return is_never_null(*argument, state); };
  switch (expr.kind) {
    case ExprKind::Literal:
      return !expr.literal.is_null();
    case ExprKind::State:
      return expr.index == state;
    case ExprKind::Call:
      return !expr.call->can_give_null && std::ranges::all_of(expr.arguments, holds);
    case ExprKind::Coalesce:
      return std::ranges::any_of(expr.arguments, holds);
    case ExprKind::If:
      return holds(expr.arguments[1]) && holds(expr.arguments[2]);
    default:
      return expr.kind == ExprKind::Now || expr.kind == ExprKind::IsNull;
  }
}

}  // namespace

plan::Trigger simplify_for_punctual_window(plan::Trigger trigger) {
  for (plan::Handler* handler : {&trigger.on_element, &trigger.on_merge}) {
    append_simplified(handler->body, std::exchange(handler->body, {}));
  }
  return trigger;
}

bool is_idle(const plan::Handler& handler) {
  return !plan::can_fail(handler.body) && !any_statement(handler.body, [](const Statement& each) {
    if (each.kind == StatementKind::Return) return each.fire || each.purge;
    return each.kind != StatementKind::If && each.kind != StatementKind::SetLocal;
  });
}

bool contains(const Block& block, StatementKind kind) {
  return any_statement(block, [&](const Statement& statement) { return statement.kind == kind; });
}

bool sets_timers(const plan::Trigger& trigger) {
  return any_statement(trigger, [](const Statement& statement) {
    return statement.kind == StatementKind::SetEventTimer ||
           statement.kind == StatementKind::SetProcessingTimer;
  });
}

bool is_never_null(const plan::Trigger& trigger, uint32_t state) {
  return !trigger.state[state].initial.is_null() &&
         !any_statement(trigger, [&](const Statement& statement) {
           return statement.kind == StatementKind::SetState && statement.index == state &&
                  !is_never_null(*statement.value, state);
         });
}

}  // namespace flowjit::lower
