#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/check/build.h"
#include "compiler/check/planner.h"
#include "compiler/check/statements.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::StateKind;
using plan::StatementKind;

constexpr auto kTimes = std::to_array<std::pair<std::string_view, ExprKind>>(
    {{"now", ExprKind::Now}, {"watermark", ExprKind::Watermark}, {"clock", ExprKind::Clock}});

// The columns of one `emit`. A field's value is what it is given there.
struct Emit {
  Span span;
  bool has_row = false;
  FieldList fields;
};

class ProcessScope : public HandlerScope {
 public:
  ProcessScope(Context& context, const Relation& input)
      : HandlerScope(context), rows_(context, input) {
    rows_.fallback = &input.keys;
  }

  void read_into(const syntax::Stage& stage, plan::Process& process) {
    add_states(stage.states, stage.span);
    process.state = state;
    process.on_timer.resize(state.size());
    std::vector<Event> events{{"element", &process.on_element}};
    for (size_t index = 0; index < state.size(); ++index) {
      if (state[index].is_timer()) events.push_back({state[index].name, &process.on_timer[index]});
    }
    fill(stage.handlers, events,
         "a `process` has `on element`, and a handler for each `state NAME: timer`");
  }

  std::optional<Typed> find(const syntax::Expr& path) override {
    return find(path, &RowScope::find);
  }
  std::optional<Typed> find_whole(const syntax::Expr& path) override {
    return find(path, &RowScope::find_whole);
  }
  bool may_find_tick() const override { return has_row() && rows_.may_find_tick(); }

  Typed missing(const syntax::Expr& path) override {
    std::vector<std::string> names;
    for (const Variable& each : variables_) names.push_back(each.name.text);
    const std::string name = syntax::dotted(path.path);
    if (has_row() && (!rows_.relation.openings.empty() || !syntax::nearest(name, names)))
      return rows_.missing(path);
    constexpr const char* kHint =
        "only `on element` reads the row: keep what is needed here in a `state`";
    if (find_field(context, rows_.relation.fields, path) == nullptr)
      return unknown_name(path, kHint);
    return context.error(Kind::UnknownName, path.span, fmt::format("there is no `{}` here", name),
                         kHint);
  }

  void list(std::vector<Symbol>& symbols) const override {
    HandlerScope::list(symbols);
    if (event_.empty()) return;
    for (auto [word, kind] : kTimes)
      symbols.push_back({Symbol::Kind::Variable, std::string(word), kTime});
    if (has_row()) rows_.relation.fields.list(symbols);
    rows_.relation.keys.list(symbols);
  }

  Typed aggregate(const syntax::Expr& call) override {
    return context.error(
        Kind::Misplaced, call.span,
        fmt::format("the aggregate `{}` cannot be used here", call.path[0].text),
        "keep a total in a `state`; for a list there are `list_sum`, `list_max` and the like");
  }

  Typed positional(const syntax::Expr& call) override {
    if (call.arguments.empty())
      return event_.empty() ? Scope::positional(call) : rows_.positional(call);
    return context.error(Kind::Misplaced, call.span,
                         fmt::format("`{}` cannot be used here", call.path[0].text),
                         "keep the value in a `state`");
  }

  std::vector<Emit> emits;

 private:
  bool has_row() const { return event_ == "element"; }

  std::optional<Typed> find(const syntax::Expr& path,
                            std::optional<Typed> (RowScope::*in_row)(const syntax::Expr&)) {
    if (std::optional<Typed> found = HandlerScope::find(path)) return found;
    if (event_.empty()) return std::nullopt;
    const std::string name = syntax::dotted(path.path);
    for (auto [word, kind] : kTimes) {
      if (word == name) return leaf(kind, kTime, path.span);
    }
    if (const auto item = items_.find(name);
        item != items_.end() && find_field(context, rows_.relation.fields, path) == nullptr &&
        !context.program.params.contains(name)) {
      // The row may yet have a column of that name.
      return has_row() && !rows_.relation.openings.empty() ? Typed{} : item->second;
    }
    if (has_row()) return (rows_.*in_row)(path);
    const Field* key = find_field(context, rows_.relation.keys, path);
    return key != nullptr ? std::optional(read_field(context, *key, path.span)) : std::nullopt;
  }

  std::optional<Typed> model_of(const syntax::Name& name) override {
    if (const Variable* model = variable(name.text)) return model->value;
    return check({.kind = syntax::ExprKind::Path, .span = name.span, .path = {name}}, rows_);
  }

  void qualify(const syntax::State& declared, plan::StateVariable& variable) override {
    if (!declared.merge.text.empty()) {
      context.error(Kind::Merge, declared.merge.span, "a process's state has no merge rule",
                    "leave it out: only sessions merge");
    }
    if (variable.is_timer() && variable.name == "element") {
      context.error(Kind::Duplicate, declared.name.span, "`on element` is for rows",
                    "give the timer another name");
    }
  }

  void special(const syntax::Statement& from, plan::Statement& to) override {
    if (from.kind == syntax::StatementKind::Emit) return emit(from, to);
    if (from.kind == syntax::StatementKind::Clear) {
      to.kind = StatementKind::Clear;
    } else if (from.kind == syntax::StatementKind::Result) {
      context.error(Kind::Misplaced, from.name.span,
                    fmt::format("a `process` cannot `{}`", from.name.text),
                    "`emit` gives a row, `clear` resets the key, and `return` ends the handler");
    } else {
      const std::string hint =
          syntax::suggest(from.name.text, std::vector<std::string>{"append", "remove"});
      context.error(
          Kind::UnknownFunction, from.name.span,
          fmt::format("there is no statement `{}`", from.name.text),
          hint.empty()
              ? "there are `append` and `remove`; a timer is set by assigning a time to its `state`"
              : hint);
    }
  }

  void emit(const syntax::Statement& from, plan::Statement& to) {
    const Relation& input = rows_.relation;
    Emit given{from.span, !from.second.text.empty()};
    if (given.has_row && !has_row()) {
      context.error(Kind::Misplaced, from.second.span, "only `on element` has a row to emit",
                    "keep its columns in `state`, and emit those");
    }
    given.fields = given.has_row ? input.fields : input.keys;
    context.spend(given.fields.size(), from.span);
    for (const syntax::Expr& item : from.items) add_item(item, given);
    items_.clear();
    to.kind = StatementKind::Emit;
    to.index = static_cast<uint32_t>(emits.size());
    emits.push_back(std::move(given));
  }

  void add_item(const syntax::Expr& item, Emit& given) {
    const Typed value = check(item, *this);
    context.spend(value.size, item.span);
    if (item.label.text.empty() && !item.names_itself()) {
      context.error(Kind::NeedsName, item.span, "this needs a name", "write `name = ...`");
      return;
    }
    const syntax::Name& name = item.label.text.empty() ? item.path.back() : item.label;
    const Field* old = given.fields.same_name(name.text);
    const bool is_key = !given.has_row && old != nullptr;
    if (!items_.emplace(name.text, value).second ||
        (is_key && value.known() && old->value.known() &&
         !plan::equal(value.expr, old->value.expr))) {
      context.error(Kind::Duplicate, name.span,
                    fmt::format("this row already has a column `{}`", name.text),
                    "name one of them with `other = ...`");
    }
    if (!is_key) given.fields.put({.name = name.text, .value = value});
  }

  RowScope rows_;
  std::map<std::string, Typed> items_;  // Of the `emit` in hand.
};

// Gives the stage's rows the columns of all its emits.
class Output {
 public:
  Output(Planner& planner, plan::Process& process, const std::vector<Emit>& emits)
      : planner_(planner), process_(process), emits_(emits) {
    process.emits.resize(emits.size());
    process.passes_rows = !emits.empty() && std::ranges::all_of(emits, &Emit::has_row);
  }

  FieldList fields() && {
    FieldList all;
    for (const Emit& emit : emits_) {
      for (const Field& field : emit.fields) {
        if (all.same_name(field.shown()) == nullptr || is_second_of_its_name(emit, field))
          all.push_back(column_for(field));
      }
    }
    return all;
  }

 private:
  // The data may have two.
  static bool is_second_of_its_name(const Emit& emit, const Field& field) {
    return emit.fields.same_name(field.shown()) != &field;
  }

  const Field* like(const Field& field, const Emit& emit) const {
    for (const Field* each : emit.fields.similar(field.name)) {
      if (field.spelling && each->spelling == field.spelling) return each;
    }
    return emit.fields.same_name(field.shown());
  }

  // Whether every emit gives this column of the input as it is.
  bool passes(const Field& field) const {
    if (!process_.passes_rows && std::ranges::count(process_.keys, field.id) == 0) return false;
    const bool is_column = field.value.known() ? field.value.expr->kind == ExprKind::Column &&
                                                     field.value.expr->index == field.id
                                               : field.spelling != nullptr;
    return is_column && std::ranges::all_of(emits_, [&](const Emit& emit) {
             const Field* own = like(field, emit);
             return own != nullptr && own->id == field.id &&
                    plan::equal(own->value.expr, field.value.expr);
           });
  }

  Field column_for(Field field) {
    if (!field.unsupported.empty() || passes(field)) return field;
    std::vector<Typed> values;
    std::vector<size_t> givers;
    for (size_t index = 0; index < emits_.size(); ++index) {
      const Field* own = like(field, emits_[index]);
      if (own == nullptr) continue;
      values.push_back(own->value);
      if (values.back().span.end == 0) values.back().span = emits_[index].span;
      givers.push_back(index);
    }
    planner_.context.spend(emits_.size() / 8, emits_[0].span);
    if (values.size() > 1 && !unify(planner_.context, values,
                                    fmt::format("the column `{}` of these `emit`s", field.shown()),
                                    emits_[givers.back()].span)) {
      values.assign(values.size(), {.blank = values[0].blank});
    }
    const Field made = planner_.new_field(field.name, values[0]);
    process_.columns.push_back(made.id);
    for (size_t at = 0; at < givers.size(); ++at) {
      process_.emits[givers[at]].push_back({made.id, settled(planner_.context, values[at]).expr});
    }
    field.id = made.id;
    field.value = made.value;
    return field;
  }

  Planner& planner_;
  plan::Process& process_;
  const std::vector<Emit>& emits_;
};

// Whether some statement can take the variable back to its first value.
bool is_ever_reset(const plan::Process& process, uint32_t index) {
  const plan::StateVariable& variable = process.state[index];
  const auto sets = [&](const plan::Statement& each) {
    return each.kind == StatementKind::SetState && each.index == index;
  };
  const auto is_first_value = [&](const plan::Expr& node) {
    return node.kind == ExprKind::Literal && node.type == variable.type &&
           compare(node.type, node.literal.datum(), variable.initial.datum()) == 0;
  };
  const auto resets = [&](const plan::Statement& each) {
    if (each.kind == StatementKind::Clear) return true;
    if (!sets(each)) return false;
    if (!each.value) return true;
    const plan::Expr& value = *each.value;
    if (variable.kind == StateKind::Container)
      return !value.call || value.call->function == Function::Remove;
    return is_first_value(value) || (value.call && value.call->function == Function::Subtract) ||
           (value.kind == ExprKind::If && plan::any_node(value, is_first_value));
  };
  return variable.is_timer() || !plan::any_statement(process, sets) ||
         plan::any_statement(process, resets);
}

void warn(Planner& planner, const syntax::Stage& stage, const Relation& input,
          const plan::Process& process) {
  if (process.has_timers) planner.warn_of_arrival_time(stage, input);
  if (process.expire && !process.keys.empty()) return;
  for (uint32_t index = 0; index < process.state.size(); ++index) {
    const plan::StateVariable& variable = process.state[index];
    const bool grows = variable.kind == StateKind::Container;
    if ((!grows && process.keys.empty()) || is_ever_reset(process, index)) continue;
    return planner.warn_of_growth(
        stage, input,
        fmt::format(fmt::runtime(grows ? "nothing is ever taken out of `{}`"
                                       : "this keeps `{}` of every key for good"),
                    variable.name),
        process.keys.empty()
            ? "on a stream that never ends, `remove` its old elements, or `clear` it"
            : "`clear` a key when it is done, as from a timer, or add `expire D` to `key by`");
  }
}

}  // namespace

void plan_process(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Relation input = relation;
  plan::Process process{keyed_logic(planner, stage, input)};
  ProcessScope scope(context, input);
  scope.read_into(stage, process);
  process.has_timers |=
      std::ranges::count(process.state, StateKind::EventTimer, &plan::StateVariable::kind) != 0;
  if (scope.emits.empty() && !has_errors(context.diagnostics)) {
    context.error(Kind::Pipeline, stage.span, "this `process` gives no rows",
                  "write `emit ITEMS` in a handler");
  }
  warn(planner, stage, input, process);

  relation.fields = Output(planner, process, scope.emits).fields();
  if (scope.emits.empty())
    relation.openings = {{}};
  else if (std::ranges::none_of(scope.emits, &Emit::has_row))
    relation.openings.clear();
  if (!process.passes_rows) relation.time_columns.clear();
  add_keyed_logic(planner, stage, input, relation, std::move(process));
}

}  // namespace flowjit::check
