#include "compiler/codegen/values/handler.h"

#include <vector>

#include "compiler/codegen/state/container_view.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/parts_view.h"
#include "compiler/plan/traverse.h"

namespace flowjit::codegen {
namespace {

using plan::ExprKind;
using plan::StatementKind;

// A comparison of numbers or a test for null, which costs less than a branch.
bool is_cheap(const plan::Expr& test) {
  return !plan::any_node(test, [](const plan::Expr& node) {
    const bool compares =
        node.call && node.call->function >= Function::Equal && node.call->function <= Function::Not;
    const bool is_leaf = !node.call && node.arguments.empty();
    return node.type.is_blob() || !(compares || is_leaf || node.kind == ExprKind::IsNull);
  });
}

class HandlerWriter {
 public:
  HandlerWriter(const HandlerScope& scope, std::span<const Type> locals)
      : scope_(scope),
        code_(scope.site.code()),
        values_{scope.site, scope.row, [this](const plan::Expr& node) { return leaf(node); }, true,
                [this](const plan::Expr& call) { return read_in_place(call); }},
        result_(code_.variable(code_.word(0))),
        end_(code_.label()) {
    for (const Type type : locals) locals_.emplace_back(code_, type);
  }
  HandlerWriter(const HandlerWriter&) = delete;
  HandlerWriter& operator=(const HandlerWriter&) = delete;

  // A text that may lie in the state is copied, so that the state can change.
  Scalar lasting_value_of(const plan::Expr& expr) const {
    const Scalar value = evaluate(values_, expr);
    const bool may_lie_in_state =
        !container_of(expr) && plan::any_node(expr, [](const plan::Expr& node) {
          return (node.kind == ExprKind::State || node.kind == ExprKind::OtherState) &&
                 node.type.is_blob();
        });
    return may_lie_in_state ? detach(scope_.site, value) : value;
  }

  void write(const plan::Block& block) const {
    for (const plan::Statement& statement : block) {
      write(statement);
      if (statement.kind == StatementKind::Return) return;
    }
  }

  ir::Value finish() const {
    code_.place(end_);
    return result_.get();
  }

 private:
  void write(const plan::Statement& statement) const {
    switch (statement.kind) {
      case StatementKind::Return:
        result_.set(code_.word((statement.fire ? kFire : 0) | (statement.purge ? kPurge : 0)));
        return code_.jump(end_);
      case StatementKind::If:
        return write_choice(statement);
      case StatementKind::For:
        return write_loop(statement);
      case StatementKind::SetLocal:
        return locals_[statement.index].set(lasting_value_of(*statement.value));
      case StatementKind::SetState:
        set_state(statement);
        if (scope_.state_changed) scope_.state_changed(statement);
        return;
      case StatementKind::Emit:
      case StatementKind::Clear:
        return scope_.emit_or_clear(statement, values_);
      default:
        const Scalar time = evaluate(values_, *statement.value);
        code_.when(!time.null, [&] { scope_.change_timer(statement, time.value); });
    }
  }

  // `amount > 500 and small is not null` seldom holds, and so is foreseen better than its parts.
  void write_choice(const plan::Statement& choice) const {
    const plan::Expr& condition = *choice.value;
    const bool is_joint = condition.kind == ExprKind::And &&
                          std::ranges::all_of(condition.arguments, [](const plan::ExprPtr& part) {
                            return is_cheap(*part);
                          });
    ir::Value holds = code_.bit(true);
    for (const plan::ExprPtr& part : is_joint ? condition.arguments : std::vector{choice.value}) {
      holds = holds & evaluate(values_, *part).holds();
    }
    const ir::Odds odds = odds_of(choice);
    code_.when(
        holds, [&] { write(choice.then); }, [&] { write(choice.otherwise); },
        is_joint && odds == ir::Odds::Even ? ir::Odds::Joint : odds);
  }

  // Most rows do not fire their window.
  static ir::Odds odds_of(const plan::Statement& choice) {
    const bool acts = !choice.then.empty() && (choice.then.back().fire || choice.then.back().purge);
    return acts ? ir::Odds::Rare : ir::Odds::Even;
  }

  void write_loop(const plan::Statement& loop) const {
    const plan::Expr& whole = *loop.value;
    const auto take = [&](const Scalar& element) {
      locals_[loop.index].set(element);
      write(loop.then);
    };
    const auto may_change_it = [&](const plan::Statement& each) {
      return each.kind == StatementKind::Clear ||
             (each.kind == StatementKind::SetState && each.index == whole.index);
    };
    const std::optional<ContainerView> list = container_of(whole);
    if (list && whole.type.kind == TypeKind::List &&
        !plan::any_statement(loop.then, may_change_it)) {
      return list->for_each([&](const Scalar& element) { take(detach(scope_.site, element)); });
    }
    const PartsView parts(lasting_value_of(whole));
    code_.count(code_.word(0), parts.size(),
                [&](ir::Value index) { take(parts.at(index, whole.type.element())); });
  }

  void set_state(const plan::Statement& statement) const {
    const state::Field& field = scope_.state[statement.index];
    const plan::Expr& value = *statement.value;
    if (!state::is_container(field))
      return store(scope_.site, scope_.record, field, evaluate(values_, value));
    const ContainerView container(scope_.site, scope_.record, field);
    // The checker leaves only an edit without `?? []`.
    if (!value.call || value.arguments[0]->kind != ExprKind::State ||
        value.arguments[0]->index != statement.index) {
      return container.assign(evaluate(values_, value));
    }
    const Scalar first = lasting_value_of(*value.arguments[1]);
    if (value.call->function == Function::Append) return container.append(first);
    if (value.call->function == Function::Remove) return container.remove(first);
    container.put(
        first, lasting_value_of(*value.arguments[2]),
        [&](ir::Value fails, const char* cause) { reject_if(values_, fails, value.span, cause); });
  }

  std::optional<ContainerView> container_of(const plan::Expr& expr) const {
    const bool is_own = expr.kind == ExprKind::State;
    if ((!is_own && expr.kind != ExprKind::OtherState) ||
        !state::is_container(scope_.state[expr.index]))
      return std::nullopt;
    return ContainerView(scope_.site, is_own ? scope_.record : scope_.other,
                         scope_.state[expr.index]);
  }

  std::optional<Scalar> read_in_place(const plan::Expr& call) const {
    const std::optional<ContainerView> container =
        call.arguments.empty() ? std::nullopt : container_of(*call.arguments[0]);
    const Function function = call.call->function;
    if (!container) return std::nullopt;
    if (function == Function::Size) return present(kInt, container->size());
    if (function == Function::Element) return container->at(evaluate(values_, *call.arguments[1]));
    if (function != Function::Has || call.arguments[0]->type.kind != TypeKind::Map)
      return std::nullopt;
    return container->has(evaluate(values_, *call.arguments[1]));
  }

  Scalar leaf(const plan::Expr& node) const {
    if (const std::optional<ContainerView> container = container_of(node))
      return container->packed(node.span);
    switch (node.kind) {
      case ExprKind::Argument:
        return scope_.arguments[node.index];
      case ExprKind::Local:
        return locals_[node.index].get();
      case ExprKind::State:
        return load(scope_.record, scope_.state[node.index]);
      case ExprKind::OtherState:
        return load(scope_.other, scope_.state[node.index]);
      default:
        return scope_.leaf(node);
    }
  }

  const HandlerScope& scope_;
  ir::Function& code_;
  Scope values_;
  ir::Variable result_;
  ir::Label end_;
  std::vector<ScalarVariable> locals_;
};

}  // namespace

ir::Value run_handler(const HandlerScope& scope, const plan::Handler& handler) {
  if (handler.body.empty()) return scope.site.code().word(0);
  const HandlerWriter writer(scope, handler.locals);
  writer.write(handler.body);
  return writer.finish();
}

Scalar evaluate(const HandlerScope& scope, const plan::Expr& expr) {
  const HandlerWriter writer(scope, {});
  const Scalar value = writer.lasting_value_of(expr);
  writer.finish();
  return value;
}

}  // namespace flowjit::codegen
