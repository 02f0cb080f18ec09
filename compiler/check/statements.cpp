#include "compiler/check/statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/check/build.h"
#include "compiler/check/nested.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::StateKind;
using plan::StatementKind;

constexpr size_t kMaxStates = 256;
constexpr size_t kMaxLocals = 1000;

bool is_container(Type type) { return type.kind == TypeKind::List || type.kind == TypeKind::Map; }

Value empty(Type container) {
  PartsWriter out;
  return Value(container, Datum::of_text(out.close(out.open()).view()));
}

bool is_edit(const plan::Expr& expr) {
  return expr.call && expr.call->function >= Function::Append &&
         expr.call->function <= Function::Remove;
}

}  // namespace

std::optional<Typed> HandlerScope::find(const syntax::Expr& path) {
  const Variable* found = variable(syntax::dotted(path.path));
  return found != nullptr ? std::optional(read(*found, path.span)) : std::nullopt;
}

void HandlerScope::list(std::vector<Symbol>& symbols) const {
  for (const Variable& each : variables_ | std::views::reverse) {
    if (each.name.text.empty()) continue;
    symbols.push_back({Symbol::Kind::Variable, each.name.text, each.value.type(), each.name.span});
  }
}

const HandlerScope::Variable* HandlerScope::variable(std::string_view name) const {
  auto found =
      std::ranges::find(variables_.rbegin(), variables_.rend(), name,
                        [](const Variable& each) { return std::string_view(each.name.text); });
  return found == variables_.rend() ? nullptr : &*found;
}

void HandlerScope::add_states(std::span<const syntax::State> declared, Span owner) {
  if (declared.size() > kMaxStates) {
    context.give_up(owner, fmt::format("it can have at most {} states", kMaxStates));
  }
  for (const syntax::State& each : declared) add_state(each);
}

std::optional<Type> HandlerScope::type_of(const syntax::TypeName& type) {
  const std::optional<Typed> model =
      type.parts.size() == 1 ? model_of(type.parts[0].name) : std::nullopt;
  if (!model) {
    context.error(Kind::UnknownType, type.name.span,
                  "`typeof` takes the name of a parameter, or in a `process` that of a column");
  }
  return model && model->known() ? std::optional(settled(context, *model).type()) : std::nullopt;
}

Value HandlerScope::first_value(const syntax::State& declared,
                                const plan::StateVariable& variable) {
  const bool starts_empty = is_container(variable.type);
  Value unwritten = starts_empty ? empty(variable.type) : Value(variable.type);
  if (!declared.initial || variable.type == Type{}) return unwritten;
  const std::string what = fmt::format("the first value of `{}`", variable.name);
  const Typed initial = require_constant(
      context, coerce(context, check(*declared.initial, *this), variable.type, what), what);
  if (!initial.known() || initial.datum().null) return unwritten;
  if (variable.is_timer() || (starts_empty && Parts(initial.datum().text).size() != 0)) {
    context.error(Kind::BadConstant, declared.initial->span,
                  starts_empty ? "a list or a map starts empty" : "a timer starts as null",
                  "leave the value out, and set it in a handler");
  }
  return initial.expr->literal;
}

void HandlerScope::add_state(const syntax::State& declared) {
  const syntax::Name& name = declared.name;
  if (variable(name.text) != nullptr) {
    context.error(Kind::Duplicate, name.span, fmt::format("`{}` is declared twice", name.text));
  }
  plan::StateVariable added{name.text};
  const bool is_timer =
      declared.type.name.text == "timer" || declared.type.name.text == "clock_timer";
  if (is_timer && declared.type.parts.empty() && declared.type.number.text.empty()) {
    added.type = kTime;
    added.kind = declared.type.name.text == "timer" ? StateKind::EventTimer : StateKind::ClockTimer;
  } else {
    added.type =
        context
            .resolve(declared.type, [this](const syntax::TypeName& part) { return type_of(part); })
            .value_or(Type{});
  }
  qualify(declared, added);
  // Sessions that merge compare whole values.
  if (is_container(added.type) && added.merge == plan::MergeRule::None)
    added.kind = StateKind::Container;
  added.initial = first_value(declared, added);
  const auto index = static_cast<uint32_t>(state.size());
  variables_.push_back({name, Role::State,
                        added.type != Type{}
                            ? leaf(ExprKind::State, added.type, context.place(name.span), index)
                            : Typed{},
                        index});
  state.push_back(std::move(added));
}

void HandlerScope::fill(std::span<const syntax::Handler> handlers, std::span<const Event> events,
                        const std::string& hint) {
  std::set<std::string> seen;
  for (const auto& [event, body] : handlers) {
    const auto found = std::ranges::find(events, event.text, &Event::name);
    if (found == events.end()) {
      context.error(Kind::UnknownName, event.span,
                    fmt::format("there is no handler `on {}`", event.text), hint);
    } else if (!seen.insert(event.text).second) {
      context.error(Kind::Duplicate, event.span, fmt::format("`on {}` is given twice", event.text));
    } else {
      event_ = event.text;
      handler_ = found->handler;
      handler_->body = block(body);
    }
  }
  event_.clear();
}

plan::Block HandlerScope::block(std::span<const syntax::Statement> statements, plan::Block start) {
  const size_t outer = variables_.size();
  for (const syntax::Statement& from : statements) {
    plan::Statement& to = start.emplace_back();
    to.span = context.place(from.span);
    context.spend(1, from.span);
    if (from.kind == syntax::StatementKind::For) {
      const size_t before = variables_.size();
      to.then = block(from.then, start_loop(from, to));
      variables_.resize(before);
    } else {
      simple_part(from, to);
      to.then = block(from.then);
      to.otherwise = block(from.otherwise);
    }
  }
  variables_.resize(outer);
  return start;
}

// Kept out of line, like `start_loop`, so that its frame is not part of each level of nested
// blocks.
[[gnu::noinline]] void HandlerScope::simple_part(const syntax::Statement& from,
                                                 plan::Statement& to) {
  if (from.kind == syntax::StatementKind::If) {
    to.kind = StatementKind::If;
    to.value = coerce(context, check(*from.value, *this), kBool, "a condition").expr;
  } else if (from.kind == syntax::StatementKind::Let) {
    define(from, to);
  } else if (from.kind == syntax::StatementKind::Assign) {
    assign(*from.target, check(*from.value, *this), to);
  } else if (from.value && from.value->has_filter) {
    context.error(Kind::Arguments, from.span, "only an aggregate takes `where`",
                  "put this inside an `if`");
  } else if (from.name.text == "append" || from.name.text == "remove") {
    edit(*from.value, to);
  } else if (from.kind == syntax::StatementKind::Result && from.name.text == "return") {
    to.kind = StatementKind::Return;
  } else {
    special(from, to);
  }
}

Typed HandlerScope::add_local(const syntax::Name& name, const Typed& value, plan::Statement& to) {
  if (handler_->locals.size() >= kMaxLocals) {
    context.give_up(name.span, fmt::format("a handler can have at most {} variables", kMaxLocals));
  }
  to.kind = StatementKind::SetLocal;
  to.index = static_cast<uint32_t>(handler_->locals.size());
  to.value = value.expr;
  handler_->locals.push_back(value.type());
  Typed local = value.known() ? leaf(ExprKind::Local, value.type(), to.span, to.index)
                              : Typed{.blank = value.blank};
  variables_.push_back({name, Role::Local, local, to.index});
  if (!name.text.empty()) answer_probe(name.span, local, *this);
  return local;
}

// A map gives its entries, which the statements that this returns take apart.
[[gnu::noinline]] plan::Block HandlerScope::start_loop(const syntax::Statement& from,
                                                       plan::Statement& to) {
  Typed whole = check(*from.value, *this);
  const bool has_two = !from.second.text.empty();
  if (has_two && whole.is(TypeKind::List)) {
    whole = context.error(Kind::TypeMismatch, from.second.span,
                          "a list gives one variable its elements",
                          "for their positions, write `for i in range(1, length(xs) + 1)`");
  }
  const bool is_map = has_two || whole.is(TypeKind::Map);
  whole = (is_map ? as_map : as_list)(context, whole, "what `for` goes over");
  const Typed element = add_local(
      is_map ? syntax::Name{"", from.span} : from.name,
      whole.known() ? leaf(ExprKind::Local, whole.type().element(), to.span) : Typed{}, to);
  to.kind = StatementKind::For;
  to.value = whole.expr;
  plan::Block start(is_map ? (has_two ? 2 : 1) : 0, {.span = to.span});
  for (size_t part = 0; part < start.size(); ++part) {
    add_local(part == 0 ? from.name : from.second,
              element.known() ? member_at(context, element, part, to.span) : Typed{}, start[part]);
  }
  return start;
}

void HandlerScope::define(const syntax::Statement& from, plan::Statement& to) {
  Typed value = check(*from.value, *this);
  if (value.is(TypeKind::Null)) {
    value = context.error(Kind::TypeMismatch, value.span, "a bare null gives this variable no type",
                          "start it with a value, or make it a `state`");
  }
  add_local(from.name, value, to);
}

// `m[k] = v` is `m = put(m, k, v)`, and so on outward.
void HandlerScope::assign(const syntax::Expr& target, const Typed& value, plan::Statement& to) {
  if (target.kind == syntax::ExprKind::Index) {
    const syntax::Expr& whole = target.arguments[0];
    return assign(whole,
                  edited(Function::Put, whole, {check(target.arguments[1], *this), value}, to.span),
                  to);
  }
  const std::string name =
      target.kind == syntax::ExprKind::Path ? syntax::dotted(target.path) : spelled(target);
  const Variable* found = variable(name);
  answer_probe(target.span, found ? found->value : Typed{}, *this);
  if (found == nullptr || (found->role != Role::State && found->role != Role::Local)) {
    context.error(found ? Kind::Misplaced : Kind::UnknownName, target.span,
                  fmt::format("`{}` is not a state or a variable", name),
                  "declare it with `state` to keep it, or with `let`");
    return;
  }
  to.kind = found->role == Role::State ? StatementKind::SetState : StatementKind::SetLocal;
  to.index = found->index;
  if (!found->value.known()) return;
  const Type type = found->value.type();
  Typed stored = coerce(context, value, type, fmt::format("`{}`", name));
  if (found->role == Role::State && is_container(type) && stored.known() &&
      !is_edit(*stored.expr)) {
    stored = special_form(context, ExprKind::Coalesce, type, to.span,
                          std::array{stored, literal(empty(type), to.span)});
  }
  to.value = stored.expr;
}

void HandlerScope::edit(const syntax::Expr& call, plan::Statement& to) {
  if (!has_arguments(context, call, 2, 2)) return;
  const syntax::Expr& whole = call.arguments[0];
  const Function function = call.path[0].text == "append" ? Function::Append : Function::Remove;
  assign(whole, edited(function, whole, {check(call.arguments[1], *this)}, to.span), to);
}

Typed HandlerScope::edited(Function function, const syntax::Expr& whole,
                           std::vector<Typed> operands, Span span) {
  const Typed old = check(whole, *this);
  if (!old.known()) return {};
  const Type type = old.type();
  const bool is_list = type.kind == TypeKind::List;
  if (!is_list && (type.kind != TypeKind::Map || function == Function::Append)) {
    return context.wrong_type(old, "what is changed",
                              function == Function::Append ? "a list" : "a list or a map",
                              type.kind == TypeKind::Map ? "write `m[key] = value`" : "");
  }
  if (type.holds(TypeKind::Null)) {
    return context.error(Kind::TypeMismatch, old.span,
                         "an empty list or map gives its elements no type",
                         "make it a `state` with a type, such as `list(int)`");
  }
  if (function != Function::Append) {
    operands[0] =
        coerce(context, operands[0], is_list ? kInt : type.key(), is_list ? "a position" : "a key");
  }
  if (function != Function::Remove) {
    operands.back() = coerce(context, operands.back(), is_list ? type.element() : type.value(),
                             fmt::format("what `{}` holds", spelled(whole)));
  }
  operands.insert(operands.begin(), old);
  return call(context, function, type, span, operands);
}

}  // namespace flowjit::check
