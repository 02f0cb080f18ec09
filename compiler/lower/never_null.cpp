#include "compiler/lower/never_null.h"

#include <algorithm>
#include <span>

namespace flowjit::lower {
namespace {

// It assumes the best of every variable, and takes that back until no assignment contradicts it.
class NullAnalysis {
 public:
  NullAnalysis(std::span<const plan::StateVariable> state, bool has_all_arguments)
      : has_all_arguments_(has_all_arguments) {
    for (const plan::StateVariable& variable : state)
      state_.push_back(variable.kind == plan::StateKind::Value && !variable.initial.is_null());
  }

  std::vector<bool> run(std::initializer_list<const plan::Handler*> handlers) {
    for (std::vector<bool> before; before != state_;) {
      before = state_;
      for (const plan::Handler* handler : handlers) {
        locals_.assign(handler->locals.size(), true);
        visit(handler->body);
      }
    }
    return state_;
  }

 private:
  // A local is set once, before it is read.
  void visit(const plan::Block& block) {
    using enum plan::StatementKind;
    for (const plan::Statement& statement : block) {
      if (statement.kind == For || (statement.kind == SetLocal && !holds(*statement.value)))
        locals_[statement.index] = false;
      if (statement.kind == SetState && !holds(*statement.value)) state_[statement.index] = false;
      visit(statement.then);
      visit(statement.otherwise);
    }
  }

  bool holds(const plan::Expr& expr) const {
    using enum plan::ExprKind;
    const auto of = [&](const plan::ExprPtr& argument) { return holds(*argument); };
    switch (expr.kind) {
      case Literal:
        return !expr.literal.is_null();
      case State:
      case OtherState:
        return state_[expr.index];
      case Local:
        return locals_[expr.index];
      case Argument:
        return has_all_arguments_;
      case plan::ExprKind::Call:
        return !expr.call->can_give_null && std::ranges::all_of(expr.arguments, of);
      case Coalesce:
        return std::ranges::any_of(expr.arguments, of);
      case If:
        return of(expr.arguments[1]) && of(expr.arguments[2]);
      default:
        return expr.kind == Now || expr.kind == IsNull;
    }
  }

  bool has_all_arguments_;
  std::vector<bool> state_;
  std::vector<bool> locals_;
};

}  // namespace

std::vector<bool> never_null_state(const plan::Trigger& trigger) {
  return NullAnalysis(trigger.state, /*has_all_arguments=*/false)
      .run({&trigger.on_element, &trigger.on_event_time, &trigger.on_processing_time,
            &trigger.on_merge, &trigger.on_clear});
}

// A row with a null argument does not reach `on element`.
std::vector<bool> never_null_state(const plan::UserAggregate& aggregate) {
  return NullAnalysis(aggregate.state, /*has_all_arguments=*/true)
      .run({&aggregate.on_element, &aggregate.on_merge});
}

}  // namespace flowjit::lower
