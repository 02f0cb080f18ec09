#include "compiler/codegen/values/handler.h"

#include <vector>

#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {
namespace {

using plan::ExprKind;
using plan::StatementKind;

class HandlerWriter {
 public:
  HandlerWriter(const HandlerScope& scope, std::span<const Type> locals)
      : scope_(scope), code_(scope.site.code()) {
    for (const Type type : locals) locals_.emplace_back(code_, type);
  }

  Scalar value_of(const plan::Expr& expr) const {
    return evaluate(Scope{scope_.site, nullptr, [&](const plan::Expr& node) { return leaf(node); }},
                    expr);
  }

  void write(const plan::Block& block, ir::Variable result, ir::Label end) const {
    for (const plan::Statement& statement : block) {
      if (statement.kind == StatementKind::Return) {
        result.set(code_.word((statement.fire ? kFire : 0) | (statement.purge ? kPurge : 0)));
        code_.jump(end);
        return;
      }
      const Scalar value = value_of(*statement.value);
      if (statement.kind == StatementKind::If) {
        code_.when(
            value.holds(), [&] { write(statement.then, result, end); },
            [&] { write(statement.otherwise, result, end); }, odds_of(statement));
      } else if (statement.kind == StatementKind::SetLocal) {
        locals_[statement.index].set(value);
      } else if (statement.kind == StatementKind::SetState) {
        store(scope_.site, scope_.record, scope_.state[statement.index], value);
      } else {
        code_.when(!value.null, [&] { scope_.change_timer(statement, value.value); });
      }
    }
  }

 private:
  // Most rows do not fire their window.
  static ir::Odds odds_of(const plan::Statement& choice) {
    const bool acts = !choice.then.empty() && (choice.then.back().fire || choice.then.back().purge);
    return acts ? ir::Odds::Rare : ir::Odds::Even;
  }

  Scalar leaf(const plan::Expr& node) const {
    switch (node.kind) {
      case ExprKind::Argument:
        return scope_.arguments[node.index];
      case ExprKind::Local:
        return locals_[node.index].get();
      case ExprKind::State:
        return detach(scope_.site, load(scope_.record, scope_.state[node.index]));
      case ExprKind::OtherState:
        return load(scope_.other, scope_.state[node.index]);
      default:
        return scope_.leaf(node);
    }
  }

  const HandlerScope& scope_;
  ir::Function& code_;
  std::vector<ScalarVariable> locals_;
};

}  // namespace

ir::Value run_handler(const HandlerScope& scope, const plan::Handler& handler) {
  ir::Function& code = scope.site.code();
  if (handler.body.empty()) return code.word(0);
  const ir::Variable result = code.variable(code.word(0));
  const ir::Label end = code.label();
  HandlerWriter(scope, handler.locals).write(handler.body, result, end);
  code.place(end);
  return result.get();
}

Scalar evaluate(const HandlerScope& scope, const plan::Expr& expr) {
  return HandlerWriter(scope, {}).value_of(expr);
}

}  // namespace flowjit::codegen
