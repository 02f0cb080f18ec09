#include "compiler/lower/trigger_analysis.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::any_statement;
using plan::Block;
using plan::Expr;
using plan::ExprKind;
using plan::Statement;
using plan::StatementKind;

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

void append_simplified(Block& result, const Block& block, bool is_punctual) {
  for (const Statement& statement : block) {
    if (is_punctual && statement.kind == StatementKind::SetEventTimer && is_bound(*statement.value))
      continue;
    if (statement.kind != StatementKind::If) {
      result.push_back(statement);
    } else if (const std::optional<bool> known = known_while_ahead(*statement.value)) {
      append_simplified(result, *known ? statement.then : statement.otherwise, is_punctual);
    } else {
      Statement choice{statement.kind, statement.span, 0, statement.value};
      append_simplified(choice.then, statement.then, is_punctual);
      append_simplified(choice.otherwise, statement.otherwise, is_punctual);
      result.push_back(std::move(choice));
    }
  }
}

bool is_state(const Expr& expr, uint32_t state) {
  return expr.kind == ExprKind::State && expr.index == state;
}

bool is_clock(const Expr& expr) {
  return expr.kind == ExprKind::Now || expr.kind == ExprKind::Clock;
}

bool is_period(const Expr& expr) {
  return expr.kind == ExprKind::Call && expr.call->function >= Function::FloorTime &&
         expr.call->function <= Function::PeriodEndMonths && is_clock(*expr.arguments[0]) &&
         expr.arguments[1]->kind == ExprKind::Literal;
}

// Finds out whether a handler can be run again, or later among others of its runs, to no effect.
class RepeatCheck {
 public:
  RepeatCheck(const Block& body, std::vector<plan::ExprPtr>& periods)
      : body_(body), periods_(periods) {}

  bool passes(const Block& block, bool is_conditional) {
    return std::ranges::all_of(block, [&](const Statement& statement) {
      const bool holds = passes(statement, is_conditional);
      is_conditional |=
          statement.kind == StatementKind::If && contains({statement}, StatementKind::Return);
      return holds;
    });
  }

 private:
  bool passes(const Statement& statement, bool is_conditional) {
    switch (statement.kind) {
      case StatementKind::SetLocal:
      case StatementKind::SetEventTimer:
      case StatementKind::SetProcessingTimer:
        return is_fixed(statement.value, is_conditional);
      case StatementKind::SetState:
        return is_set_once(statement.index) && only_settles(statement, is_conditional);
      case StatementKind::If:
        return runs_once(statement) ||
               (is_fixed(statement.value, is_conditional) && passes(statement.then, true) &&
                passes(statement.otherwise, true));
      default:
        return statement.kind == StatementKind::Return && !statement.fire && !statement.purge;
    }
  }

  // It is the same for all of a window's rows that agree in their periods.
  bool is_fixed(const plan::ExprPtr& expr, bool is_conditional) {
    if (is_period(*expr)) {
      periods_.push_back(expr);
      return !is_conditional || !plan::can_fail(*expr);
    }
    if (is_clock(*expr) || expr->kind == ExprKind::State || expr->kind == ExprKind::Argument ||
        expr->kind == ExprKind::Watermark || plan::calls_host(*expr)) {
      return false;
    }
    return std::ranges::all_of(expr->arguments, [&](const plan::ExprPtr& argument) {
      return is_fixed(argument, is_conditional || expr->kind != ExprKind::Call);
    });
  }

  bool is_set_once(uint32_t state) const {
    size_t count = 0;
    any_statement(body_, [&](const Statement& each) {
      count += each.kind == StatementKind::SetState && each.index == state ? 1 : 0;
      return false;
    });
    return count == 1;
  }

  // `s = s ?? x`, `s = min(s ?? x, x)` or `s = max(s ?? x, x)`.
  bool only_settles(const Statement& statement, bool is_conditional) {
    const Expr* value = statement.value.get();
    plan::ExprPtr rival;
    if (value->kind == ExprKind::Call &&
        (value->call->function == Function::Min || value->call->function == Function::Max)) {
      rival = value->arguments[1];
      value = value->arguments[0].get();
    }
    return value->kind == ExprKind::Coalesce && value->arguments.size() == 2 &&
           is_state(*value->arguments[0], statement.index) &&
           (!rival || (plan::equal(rival, value->arguments[1]) && is_certain(*rival))) &&
           is_fixed(value->arguments[1], is_conditional);
  }

  // `if s is null { s = ...; ... }`
  bool runs_once(const Statement& choice) const {
    const Expr& test = *choice.value;
    if (test.kind != ExprKind::IsNull || test.arguments[0]->kind != ExprKind::State ||
        !choice.otherwise.empty()) {
      return false;
    }
    const uint32_t state = test.arguments[0]->index;
    const auto sets_it = [&](const Statement& each) {
      return each.kind == StatementKind::SetState && each.index == state && is_certain(*each.value);
    };
    const auto goes_further = [&](const Statement& each) {
      return each.kind == StatementKind::Return || each.kind == StatementKind::CancelEventTimer ||
             each.kind == StatementKind::CancelProcessingTimer ||
             each.kind == StatementKind::SetLocal || each.kind == StatementKind::For;
    };
    return is_set_once(state) && std::ranges::any_of(choice.then, sets_it) &&
           !any_statement(choice.then, goes_further);
  }

  // It is never null.
  bool is_certain(const Expr& expr) const {
    if (expr.kind == ExprKind::Local) {
      return !any_statement(body_, [&](const Statement& each) {
        return each.kind == StatementKind::SetLocal && each.index == expr.index &&
               (plan::contains(*each.value, ExprKind::Local) || !is_certain(*each.value));
      });
    }
    if (expr.kind == ExprKind::Literal) return !expr.literal.is_null();
    return is_clock(expr) || is_bound(expr) ||
           (expr.kind == ExprKind::Call && !expr.call->can_give_null &&
            std::ranges::all_of(expr.arguments,
                                [&](const auto& each) { return is_certain(*each); }));
  }

  const Block& body_;
  std::vector<plan::ExprPtr>& periods_;
};

}  // namespace

std::optional<Priming> priming_of(const plan::Trigger& trigger) {
  plan::Handler ahead;
  append_simplified(ahead.body, trigger.on_element.body, /*is_punctual=*/false);
  Priming priming;
  while (!ahead.body.empty() && ahead.body[0].kind == StatementKind::SetEventTimer &&
         ahead.body[0].value->kind == ExprKind::WindowLast) {
    priming.sets_timer_at_last = true;
    ahead.body.erase(ahead.body.begin());
  }
  priming.does_more = !is_idle(ahead);
  if (priming.does_more && !RepeatCheck(ahead.body, priming.periods).passes(ahead.body, false))
    return {};
  return priming;
}

plan::Trigger simplify_for_punctual_window(plan::Trigger trigger) {
  for (plan::Handler* handler : {&trigger.on_element, &trigger.on_merge}) {
    append_simplified(handler->body, std::exchange(handler->body, {}), /*is_punctual=*/true);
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

}  // namespace flowjit::lower
