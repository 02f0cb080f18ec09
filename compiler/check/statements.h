#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/expressions.h"

namespace flowjit::check {

// The state, variables and statements that triggers, aggregates and processes have in common.
class HandlerScope : public Scope {
 public:
  using Scope::Scope;

  std::optional<Typed> find(const syntax::Expr& path) override;
  void list(std::vector<Symbol>& symbols) const override;

  std::vector<plan::StateVariable> state;

 protected:
  enum class Role : uint8_t { Constant, RowArgument, State, Local };
  struct Variable {
    syntax::Name name;
    Role role;
    Typed value;
    uint32_t index = 0;
  };
  struct Event {
    std::string name;
    plan::Handler* handler;
  };

  // `owner` is what has them.
  void add_states(std::span<const syntax::State> declared, Span owner);
  // `hint` says which events there are.
  void fill(std::span<const syntax::Handler> handlers, std::span<const Event> events,
            const std::string& hint);
  const Variable* variable(std::string_view name) const;

  virtual Typed read(const Variable& found, Span /*span*/) { return found.value; }
  // The value whose type `typeof(name)` is, if there is one.
  virtual std::optional<Typed> model_of(const syntax::Name& name) = 0;
  // Adds the merge rule, and reports what this owner's state cannot be.
  virtual void qualify(const syntax::State& declared, plan::StateVariable& variable) = 0;
  // A statement that not every handler has: `emit`, `clear`, a result, or an unknown call.
  virtual void special(const syntax::Statement& from, plan::Statement& to) = 0;

  std::vector<Variable> variables_;
  std::string event_;  // Empty outside the handlers.

 private:
  std::optional<Type> type_of(const syntax::TypeName& type);
  void add_state(const syntax::State& declared);
  Value first_value(const syntax::State& declared, const plan::StateVariable& variable);
  plan::Block block(std::span<const syntax::Statement> statements, plan::Block start = {});
  void simple_part(const syntax::Statement& from, plan::Statement& to);
  // Gives what reads it.
  Typed add_local(const syntax::Name& name, const Typed& value, plan::Statement& to);
  plan::Block start_loop(const syntax::Statement& from, plan::Statement& to);
  void define(const syntax::Statement& from, plan::Statement& to);
  void assign(const syntax::Expr& target, const Typed& value, plan::Statement& to);
  void edit(const syntax::Expr& call, plan::Statement& to);
  Typed edited(Function function, const syntax::Expr& whole, std::vector<Typed> operands,
               Span span);

  plan::Handler* handler_ = nullptr;
};

}  // namespace flowjit::check
