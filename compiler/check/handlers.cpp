#include "compiler/check/handlers.h"

#include <algorithm>
#include <array>
#include <set>

#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::StatementKind;

constexpr size_t kMaxStates = 256;
constexpr size_t kMaxLocals = 1000;

constexpr auto kTriggerValues =
    std::to_array<std::pair<std::string_view, ExprKind>>({{"now", ExprKind::Now},
                                                          {"watermark", ExprKind::Watermark},
                                                          {"clock", ExprKind::Clock},
                                                          {"window_start", ExprKind::WindowStart},
                                                          {"window_end", ExprKind::WindowEnd},
                                                          {"window_last", ExprKind::WindowLast}});

constexpr auto kTimerCalls = std::to_array<std::pair<std::string_view, StatementKind>>(
    {{"set_event_timer", StatementKind::SetEventTimer},
     {"cancel_event_timer", StatementKind::CancelEventTimer},
     {"set_processing_timer", StatementKind::SetProcessingTimer},
     {"cancel_processing_timer", StatementKind::CancelProcessingTimer}});

using Slots = std::vector<std::pair<std::string, plan::Handler*>>;

// The scope inside one use of a trigger or an aggregate.
class Handlers : public Scope {
 public:
  Handlers(Context& context, const syntax::Declaration& declaration, std::vector<Typed> arguments)
      : Scope(context),
        declaration_(declaration),
        is_trigger_(declaration.kind == syntax::DeclarationKind::Trigger) {
    for (size_t i = 0; i < arguments.size(); ++i)
      add_parameter(declaration.variables[i].name, std::move(arguments[i]));
    if (declaration.states.size() > kMaxStates) {
      context.give_up(declaration.name.span,
                      fmt::format("it can have at most {} states", kMaxStates));
    }
    for (const syntax::State& each : declaration.states) add_state(each);
  }

  void fill(const Slots& slots) {
    std::set<std::string> seen;
    for (const syntax::Handler& handler : declaration_.handlers) {
      const syntax::Name& event = handler.event;
      auto slot = std::ranges::find(slots, event.text, &Slots::value_type::first);
      if (slot == slots.end()) {
        context.error(
            Kind::UnknownName, event.span, fmt::format("there is no handler `on {}`", event.text),
            is_trigger_ ? "a trigger has element, event_time, processing_time, merge and clear"
                        : "an aggregate has element and merge");
      } else if (!seen.insert(event.text).second) {
        context.error(Kind::Duplicate, event.span,
                      fmt::format("`on {}` is given twice", event.text));
      } else {
        event_ = event.text;
        handler_ = slot->second;
        handler_->body = block(handler.body);
      }
    }
    event_ = "result";
  }

  std::optional<Typed> find(const syntax::Expr& path) override {
    if (path.path.size() == 2 && path.path[0].text == "other" && !is_trigger_ &&
        event_ == "merge") {
      const Variable* own = variable(path.path[1].text);
      if (own == nullptr || own->role != Role::State) return std::nullopt;
      return own->value.known()
                 ? leaf(ExprKind::OtherState, own->value.type(), path.span, own->index)
                 : Typed{};
    }
    const std::string name = syntax::dotted(path.path);
    if (const Variable* found = variable(name)) return read(*found, path.span);
    for (auto [word, kind] : kTriggerValues) {
      if (word == name && is_trigger_ && !event_.empty())
        return leaf(kind, kTime, context.place(path.span));
    }
    return std::nullopt;
  }

  Typed missing(const syntax::Expr& path) override {
    std::vector<std::string> names;
    for (const Variable& each : variables_) names.push_back(each.name);
    for (auto [word, kind] : kTriggerValues) {
      if (is_trigger_) names.emplace_back(word);
    }
    return unknown_name(path, std::move(names),
                        path.path[0].text == "other"
                            ? "`other.STATE` is for an aggregate's `on merge`"
                            : "a handler reads no columns: pass them as arguments");
  }

  std::vector<plan::ExprPtr> row_arguments;
  std::vector<plan::StateVariable> state;

 private:
  enum class Role : uint8_t { Constant, RowArgument, State, Local };
  struct Variable {
    std::string name;
    Role role;
    Typed value;
    uint32_t index = 0;
  };

  const Variable* variable(std::string_view name) const {
    auto found = std::ranges::find(variables_.rbegin(), variables_.rend(), name, &Variable::name);
    return found == variables_.rend() ? nullptr : &*found;
  }

  Typed read(const Variable& found, Span span) {
    if (found.role != Role::RowArgument || event_ == "element" || context.generic)
      return found.value;
    return context.error(
        Kind::NotConstant, found.value.span,
        fmt::format("`{}` of `{}` must be a constant", found.name, declaration_.name.text),
        fmt::format("only `on element` may read an argument that changes with the row, and it is "
                    "read at {}",
                    context.query.sources->place(span)));
  }

  void add_parameter(const syntax::Name& name, Typed value) {
    // An aggregate skips a row with a null argument, so that one must stay an argument.
    const bool constant = value.is_constant() && (is_trigger_ || !value.datum().null);
    if (constant || !value.known())
      return variables_.push_back({name.text, Role::Constant, std::move(value)});
    value = settled(context, value);
    variables_.push_back(
        {name.text, Role::RowArgument,
         leaf(ExprKind::Argument, value.type(), value.span, row_arguments.size())});
    row_arguments.push_back(value.expr);
  }

  std::optional<Type> state_type(const syntax::TypeName& type) {
    return context.resolve(type, [this](const syntax::TypeName& part) { return type_of(part); });
  }

  std::optional<Type> type_of(const syntax::TypeName& type) {
    if (const Variable* model =
            type.parts.size() == 1 ? variable(type.parts[0].name.text) : nullptr) {
      return model->value.known() ? std::optional(settled(context, model->value).type())
                                  : std::nullopt;
    }
    context.error(Kind::UnknownType, type.name.span, "`typeof` takes the name of a parameter");
    return std::nullopt;
  }

  plan::MergeRule merge_rule(const syntax::Name& rule, const Typed& value) {
    if (rule.text.empty()) return plan::MergeRule::None;
    if (!is_trigger_) {
      context.error(Kind::Merge, rule.span, "an aggregate's state has no merge rule",
                    "write an `on merge` handler");
    } else if (rule.text == "min" || rule.text == "max") {
      return rule.text == "min" ? plan::MergeRule::Min : plan::MergeRule::Max;
    } else if (rule.text != "sum") {
      context.error(Kind::Merge, rule.span, fmt::format("there is no merge rule `{}`", rule.text),
                    "write sum, min or max");
    } else if (value.known() && !value.is_number() && !value.is(TypeKind::Duration)) {
      context.error(Kind::Merge, rule.span,
                    fmt::format("{} cannot be summed", a_type(value.type())), "write min or max");
    }
    return plan::MergeRule::Sum;
  }

  void add_state(const syntax::State& declared) {
    const syntax::Name& name = declared.name;
    if (variable(name.text) != nullptr) {
      context.error(Kind::Duplicate, name.span, fmt::format("`{}` is declared twice", name.text));
    }
    const std::optional<Type> type = state_type(declared.type);
    Typed initial;
    if (declared.initial && type) {
      const std::string what = fmt::format("the first value of `{}`", name.text);
      initial = require_constant(
          context, coerce(context, check(*declared.initial, *this), *type, what), what);
    }
    const Typed value =
        type ? leaf(ExprKind::State, *type, context.place(name.span), state.size()) : Typed{};
    variables_.push_back({name.text, Role::State, value, static_cast<uint32_t>(state.size())});
    state.push_back({name.text, value.type(),
                     initial.known() ? initial.expr->literal : Value(value.type()),
                     merge_rule(declared.merge, value)});
  }

  plan::Block block(const std::vector<syntax::Statement>& statements) {
    const size_t outer = variables_.size();
    plan::Block result(statements.size());
    for (size_t i = 0; i < statements.size(); ++i) {
      const syntax::Statement& from = statements[i];
      result[i].span = context.place(from.span);
      context.spend(1, from.span);
      simple_part(from, result[i]);
      result[i].then = block(from.then);
      result[i].otherwise = block(from.otherwise);
    }
    variables_.resize(outer);
    return result;
  }

  // Kept out of line, so that its frame is not part of each level of nested blocks.
  [[gnu::noinline]] void simple_part(const syntax::Statement& from, plan::Statement& to) {
    switch (from.kind) {
      case syntax::StatementKind::If:
        to.kind = StatementKind::If;
        to.value = coerce(context, check(*from.value, *this), kBool, "a condition").expr;
        return;
      case syntax::StatementKind::Let:
        return define(from, to);
      case syntax::StatementKind::Assign:
        return assign(from, to);
      case syntax::StatementKind::Call:
        return timer(from, to);
      case syntax::StatementKind::Result:
        return finish(from.name, to);
    }
  }

  void define(const syntax::Statement& from, plan::Statement& to) {
    Typed value = check(*from.value, *this);
    if (value.is(TypeKind::Null)) {
      value =
          context.error(Kind::TypeMismatch, value.span, "a bare null gives this variable no type",
                        "start it with a value, or make it a `state`");
    }
    if (handler_->locals.size() >= kMaxLocals) {
      context.give_up(from.span,
                      fmt::format("a handler can have at most {} variables", kMaxLocals));
    }
    to.kind = StatementKind::SetLocal;
    to.index = static_cast<uint32_t>(handler_->locals.size());
    to.value = value.expr;
    handler_->locals.push_back(value.type());
    variables_.push_back(
        {from.name.text, Role::Local,
         value.known() ? leaf(ExprKind::Local, value.type(), to.span, to.index) : Typed{},
         to.index});
  }

  void assign(const syntax::Statement& from, plan::Statement& to) {
    const Variable* target = variable(from.name.text);
    if (target == nullptr || (target->role != Role::State && target->role != Role::Local)) {
      context.error(target ? Kind::Misplaced : Kind::UnknownName, from.name.span,
                    fmt::format("`{}` is not a state or a variable", from.name.text),
                    "declare it with `state` to keep it, or with `let`");
      return;
    }
    const Typed value = check(*from.value, *this);
    to.kind = target->role == Role::State ? StatementKind::SetState : StatementKind::SetLocal;
    to.index = target->index;
    if (target->value.known()) {
      to.value =
          coerce(context, value, target->value.type(), fmt::format("`{}`", target->name)).expr;
    }
  }

  void timer(const syntax::Statement& from, plan::Statement& to) {
    std::vector<std::string> names;
    for (auto [name, kind] : kTimerCalls) {
      names.emplace_back(name);
      if (name != from.name.text) continue;
      if (!is_trigger_)
        context.error(Kind::Misplaced, from.name.span, "an aggregate has no timers");
      to.kind = kind;
      to.value = coerce(context, check(*from.value, *this), kTime, "a timer's time").expr;
      return;
    }
    const std::string hint = syntax::suggest(from.name.text, names);
    context.error(Kind::UnknownFunction, from.name.span,
                  fmt::format("there is no statement `{}`", from.name.text),
                  hint.empty()
                      ? "there are set_event_timer, set_processing_timer, and cancel_ for each"
                      : hint);
  }

  void finish(const syntax::Name& word, plan::Statement& to) {
    to.kind = StatementKind::Return;
    to.fire = word.text.starts_with("fire");
    to.purge = word.text.ends_with("purge");
    if ((to.fire || to.purge) && (!is_trigger_ || event_ == "merge")) {
      context.error(
          Kind::Misplaced, word.span,
          fmt::format("{} cannot `{}`", is_trigger_ ? "`on merge`" : "an aggregate", word.text),
          is_trigger_ ? "`on element` runs next, for the row that merged the windows" : "");
    }
  }

  const syntax::Declaration& declaration_;
  bool is_trigger_;
  std::vector<Variable> variables_;
  std::string event_;  // Empty while states are declared.
  plan::Handler* handler_ = nullptr;
};

void check_mergeable(Context& context, const syntax::Declaration& trigger, Span use) {
  for (const syntax::State& state : trigger.states) {
    if (!state.merge.text.empty()) continue;
    context.error(Kind::Merge, use,
                  fmt::format("sessions merge, but the state `{}` of `{}` does not say how",
                              state.name.text, trigger.name.text),
                  "add `merge sum`, `merge min` or `merge max` to it");
  }
}

}  // namespace

plan::Trigger instantiate_trigger(Context& context, const syntax::Declaration& trigger,
                                  std::vector<Typed> arguments, Span use, bool merges) {
  context.library_use = use;
  if (merges) check_mergeable(context, trigger, use);
  Handlers handlers(context, trigger, std::move(arguments));
  plan::Trigger result{trigger.name.text, handlers.row_arguments, handlers.state};
  handlers.fill({{"element", &result.on_element},
                 {"event_time", &result.on_event_time},
                 {"processing_time", &result.on_processing_time},
                 {"merge", &result.on_merge},
                 {"clear", &result.on_clear}});
  if (!merges) result.on_merge = {};
  return result;
}

void instantiate_aggregate(Context& context, const syntax::Declaration& aggregate,
                           std::vector<Typed> arguments, plan::Aggregate& use) {
  context.library_use = use.span;
  Handlers handlers(context, aggregate, std::move(arguments));
  plan::UserAggregate user{aggregate.name.text, handlers.state};
  handlers.fill({{"element", &user.on_element}, {"merge", &user.on_merge}});
  user.can_merge = std::ranges::any_of(aggregate.handlers,
                                       [](const auto& h) { return h.event.text == "merge"; });
  const Typed result =
      aggregate.value ? settled(context, check(*aggregate.value, handlers))
                      : context.error(Kind::Syntax, aggregate.name.span,
                                      "this aggregate has no result", "end it with `result EXPR`");
  user.result = result.expr;
  use.kind = plan::AggregateKind::User;
  use.type = result.type();
  use.arguments = handlers.row_arguments;
  use.user = std::make_shared<const plan::UserAggregate>(std::move(user));
}

void check_alone(Context& context, const syntax::Declaration& declaration) {
  std::set<std::string> names;
  for (const auto& parameter : declaration.variables) {
    if (names.insert(parameter.name.text).second) continue;
    context.error(Kind::Duplicate, parameter.name.span,
                  fmt::format("`{}` is declared twice", parameter.name.text));
  }
  context.generic = true;
  std::vector<Typed> arguments = generic_arguments(context, declaration);
  if (declaration.kind == syntax::DeclarationKind::Fn) {
    Scope constants(context);
    inline_function(declaration, arguments, constants);
  } else if (declaration.kind == syntax::DeclarationKind::Trigger) {
    instantiate_trigger(context, declaration, std::move(arguments), declaration.name.span, false);
  } else {
    plan::Aggregate unused;
    instantiate_aggregate(context, declaration, std::move(arguments), unused);
  }
  context.generic = false;
}

}  // namespace flowjit::check
