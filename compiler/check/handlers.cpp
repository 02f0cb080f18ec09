#include "compiler/check/handlers.h"

#include <algorithm>
#include <array>
#include <set>

#include "compiler/check/statements.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::StatementKind;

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

// The scope inside one use of a trigger or an aggregate.
class Handlers : public HandlerScope {
 public:
  Handlers(Context& context, const syntax::Declaration& declaration, std::vector<Typed> arguments)
      : HandlerScope(context),
        declaration_(declaration),
        is_trigger_(declaration.kind == syntax::DeclarationKind::Trigger) {
    for (size_t i = 0; i < arguments.size(); ++i)
      add_parameter(declaration.variables[i].name, std::move(arguments[i]));
    add_states(declaration.states, declaration.name.span);
  }

  void fill(const std::vector<Event>& events) {
    HandlerScope::fill(declaration_.handlers, events,
                       is_trigger_
                           ? "a trigger has element, event_time, processing_time, merge and clear"
                           : "an aggregate has element and merge");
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
    if (std::optional<Typed> found = HandlerScope::find(path)) return found;
    for (auto [word, kind] : kTriggerValues) {
      if (word == syntax::dotted(path.path) && is_trigger_ && !event_.empty())
        return leaf(kind, kTime, context.place(path.span));
    }
    return std::nullopt;
  }

  Typed missing(const syntax::Expr& path) override {
    return unknown_name(path, path.path[0].text == "other"
                                  ? "`other.STATE` is for an aggregate's `on merge`"
                                  : "a handler reads no columns: pass them as arguments");
  }

  void list(std::vector<Symbol>& symbols) const override {
    HandlerScope::list(symbols);
    for (auto [word, kind] : kTriggerValues) {
      if (is_trigger_) symbols.push_back({Symbol::Kind::Variable, std::string(word), kTime});
    }
    for (const Variable& own : variables_) {
      if (is_trigger_ || event_ != "merge" || own.role != Role::State) continue;
      symbols.push_back(
          {Symbol::Kind::Variable, "other." + own.name.text, own.value.type(), own.name.span});
    }
  }

  Typed positional(const syntax::Expr& call) override {
    if (is_trigger_ || event_ != "element" || call.path[0].text != "row_time")
      return HandlerScope::positional(call);
    const Typed time = leaf(ExprKind::RowTime, kTime, context.place(call.span));
    if (!time_argument_) {
      time_argument_ = row_arguments.size();
      row_arguments.push_back(time.expr);
    }
    return leaf(ExprKind::Argument, kTime, time.span, *time_argument_);
  }

  std::vector<plan::ExprPtr> row_arguments;

 private:
  Typed read(const Variable& found, Span span) override {
    if (found.role != Role::RowArgument || event_ == "element" || context.generic)
      return found.value;
    return context.error(
        Kind::NotConstant, found.value.span,
        fmt::format("`{}` of `{}` must be a constant", found.name.text, declaration_.name.text),
        fmt::format("only `on element` may read an argument that changes with the row, and it is "
                    "read at {}",
                    context.query.sources->place(span)));
  }

  void add_parameter(const syntax::Name& name, Typed value) {
    // An aggregate skips a row with a null argument, so that one must stay an argument.
    const bool constant = value.is_constant() && (is_trigger_ || !value.datum().null);
    if (constant || !value.known())
      return variables_.push_back({name, Role::Constant, std::move(value)});
    value = settled(context, value);
    variables_.push_back(
        {name, Role::RowArgument,
         leaf(ExprKind::Argument, value.type(), value.span, row_arguments.size())});
    row_arguments.push_back(value.expr);
  }

  std::optional<Typed> model_of(const syntax::Name& name) override {
    const Variable* model = variable(name.text);
    return model != nullptr ? std::optional(model->value) : std::nullopt;
  }

  void qualify(const syntax::State& declared, plan::StateVariable& variable) override {
    variable.merge = merge_rule(declared.merge, variable.type);
    if (!variable.is_timer()) return;
    context.error(Kind::Misplaced, declared.type.name.span, "only a `process` has timers as state",
                  is_trigger_ ? "a trigger calls `set_event_timer` or `set_processing_timer`" : "");
  }

  plan::MergeRule merge_rule(const syntax::Name& rule, Type type) {
    if (rule.text.empty()) return plan::MergeRule::None;
    if (!is_trigger_) {
      context.error(Kind::Merge, rule.span, "an aggregate's state has no merge rule",
                    "write an `on merge` handler");
    } else if (rule.text == "min" || rule.text == "max") {
      return rule.text == "min" ? plan::MergeRule::Min : plan::MergeRule::Max;
    } else if (rule.text != "sum") {
      context.error(Kind::Merge, rule.span, fmt::format("there is no merge rule `{}`", rule.text),
                    "write sum, min or max");
    } else if (type.is_blob() || type == kBool || type == kTime) {
      context.error(Kind::Merge, rule.span, fmt::format("{} cannot be summed", a_type(type)),
                    "write min or max");
    }
    return plan::MergeRule::Sum;
  }

  void special(const syntax::Statement& from, plan::Statement& to) override {
    if (from.kind == syntax::StatementKind::Call) return timer(*from.value, to);
    if (from.kind == syntax::StatementKind::Result) return finish(from.name, to);
    context.error(
        Kind::Misplaced, from.name.span, fmt::format("only a `process` can `{}`", from.name.text),
        is_trigger_ ? "a trigger ends with `continue`, `fire`, `purge` or `fire_and_purge`" : "");
  }

  void timer(const syntax::Expr& call, plan::Statement& to) {
    const syntax::Name& called = call.path[0];
    std::vector<std::string> names{"append", "remove"};
    for (auto [name, kind] : kTimerCalls) {
      names.emplace_back(name);
      if (name != called.text) continue;
      if (!is_trigger_) context.error(Kind::Misplaced, called.span, "an aggregate has no timers");
      if (!has_arguments(context, call, 1, 1)) return;
      to.kind = kind;
      to.value = coerce(context, check(call.arguments[0], *this), kTime, "a timer's time").expr;
      return;
    }
    const std::string hint = syntax::suggest(called.text, names);
    context.error(Kind::UnknownFunction, called.span,
                  fmt::format("there is no statement `{}`", called.text),
                  hint.empty() ? "there are append, remove, set_event_timer, set_processing_timer, "
                                 "and cancel_ for each"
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
  std::optional<size_t> time_argument_;  // The one that `row_time()` has added.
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
