#include <fmt/format.h>

#include <algorithm>

#include "compiler/check/aggregates.h"
#include "compiler/check/build.h"
#include "compiler/check/planner.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::PatternStep;
using syntax::Expr;

constexpr size_t kMaxSteps = 32;
constexpr int64_t kMaxCount = 1'000'000;

// The step that a path starts with, as in `failed.ip`.
std::optional<size_t> step_of(const Expr& path, const plan::Match& match) {
  if (path.kind != syntax::ExprKind::Path) return std::nullopt;
  const auto found = std::ranges::find(match.steps, path.path[0].text, &PatternStep::name);
  return found != match.steps.end() ? std::optional<size_t>(found - match.steps.begin())
                                    : std::nullopt;
}

Expr call_of(const char* function, Expr argument) {
  const Span span = argument.span;
  argument.label = {};
  return {.kind = syntax::ExprKind::Call,
          .span = span,
          .path = {{function, span}},
          .arguments = {std::move(argument)}};
}

// `a.x` for each step `a` that takes rows.
void list_steps(const plan::Match& match, const Relation& input, std::vector<Symbol>& symbols) {
  for (const PatternStep& step : match.steps) {
    if (!step.is_negated) input.fields.list(symbols, step.name + ".");
  }
}

// A row by itself, with the key's rows before it.
class OfferedRow : public RowScope {
 public:
  OfferedRow(Context& context, const Relation& input, plan::Match& match)
      : RowScope(context, input), match_(match) {
    fallback = &input.keys;
  }

  Typed positional(const Expr& call) override {
    if (call.path[0].text != "previous") return RowScope::positional(call);
    if (const Expr& argument = call.arguments[0];
        argument.path.size() > 1 && step_of(argument, match_)) {
      return context.error(
          Kind::Misplaced, argument.span,
          "`previous` reads the key's row before this one, and no step's",
          fmt::format("`{}` alone is of that step's latest row", spelled(argument)));
    }
    RowScope plain(context, relation);
    return add_previous(call, plain, match_.previous);
  }

  void list(std::vector<Symbol>& symbols) const override {
    RowScope::list(symbols);
    list_steps(match_, relation, symbols);
  }

 protected:
  plan::Match& match_;
};

// An aggregate's arguments. They are of one step's rows if they name it, and else of all rows
// taken.
class TakenRow : public OfferedRow {
 public:
  using OfferedRow::OfferedRow;

  std::optional<Typed> find(const Expr& path) override {
    if (path.path.size() == 1 || !step_of(path, match_)) return RowScope::find(path);
    name(path);
    Expr column = path;
    column.path.erase(column.path.begin());
    RowScope plain(context, relation);
    plain.fallback = fallback;
    return check(column, plain);
  }

  void name(const Expr& path) {
    const size_t named = step_of(path, match_).value();
    if (match_.steps[named].is_negated) {
      context.error(
          Kind::Misplaced, path.span,
          fmt::format("`no {}` takes no rows, so it has none to read", path.path[0].text));
    } else if (step && *step != named) {
      context.error(Kind::Misplaced, path.span,
                    "an aggregate takes the rows of one step, or of all",
                    "aggregate each step by itself, as in `sum(a.x) + sum(b.x)`");
    }
    step = named;
  }

  std::optional<size_t> step;
};

// What conditions and results read of an attempt.
class Attempt {
 public:
  Attempt(Context& context, const Relation& input, plan::Match& match)
      : context_(context), input_(input), match_(match) {}

  // `a.x` is `last(a.x)`, but for the nulls that `last` skips.
  std::optional<Typed> latest(const Expr& path) {
    const std::optional<size_t> step = step_of(path, match_);
    if (!step || path.path.size() == 1) return std::nullopt;
    Typed value = aggregate(call_of("last", path), true);
    if (!value.known() || match_.steps[*step].most == 1) return value;
    const Typed is_null = aggregate(
        call_of("last", {.kind = syntax::ExprKind::IsNull, .span = path.span, .arguments = {path}}),
        true);
    return special_form(context_, ExprKind::If, value.type(), path.span,
                        std::array{is_null, literal(Value(value.type()), path.span), value});
  }

  // One that is `implied` is the built-in one, whatever the query has declared.
  Typed aggregate(Expr call, bool is_implied = false) {
    if (is_implied) call.path[0].span.file = kStdlibFile;
    const std::string label = spelled(call);
    if (const auto known = known_.find(label); known != known_.end()) return known->second;
    TakenRow rows(context_, input_, match_);
    std::string operands;
    if (call.path[0].text == "count" && call.arguments.size() == (call.has_filter ? 2 : 1) &&
        call.arguments[0].path.size() == 1 && step_of(call.arguments[0], match_)) {
      rows.name(call.arguments[0]);
      operands = spelled_arguments(call, 1);
      call.arguments.erase(call.arguments.begin());
    }
    const Typed value = add_aggregate(call, rows, match_.aggregates);
    plan::Aggregate& added = match_.aggregates.back();
    added.step = rows.step;
    if (!operands.empty()) added.labels = {{label, operands}};
    return known_[label] = value;
  }

 private:
  Context& context_;
  const Relation& input_;
  plan::Match& match_;
  std::map<std::string, Typed> known_;
};

class ConditionScope : public OfferedRow {
 public:
  ConditionScope(Context& context, const Relation& input, plan::Match& match, Attempt& attempt)
      : OfferedRow(context, input, match), attempt_(attempt) {}

  std::optional<Typed> find(const Expr& path) override {
    std::optional<Typed> latest = attempt_.latest(path);
    return latest ? latest : RowScope::find(path);
  }
  Typed aggregate(const Expr& call) override { return attempt_.aggregate(call); }

 private:
  Attempt& attempt_;
};

// Results read the keys, the attempt and earlier results.
class MatchResultScope : public Scope {
 public:
  MatchResultScope(RowScope& rows, const plan::Match& match, Attempt& attempt)
      : Scope(rows.context),
        fields(rows.relation.keys),
        rows_(rows),
        match_(match),
        attempt_(attempt) {}

  std::optional<Typed> find(const Expr& path) override {
    if (std::optional<Typed> latest = attempt_.latest(path)) return latest;
    const Field* field = find_field(context, fields, path);
    return field ? std::optional(read_field(context, *field, path.span)) : std::nullopt;
  }

  Typed missing(const Expr& path) override {
    const std::string name = syntax::dotted(path.path);
    if (step_of(path, match_)) {
      return context.error(Kind::Misplaced, path.span,
                           fmt::format("`{}` is a step, not a value", name),
                           fmt::format("write `{0}.COLUMN`, or `count({0})`", name));
    }
    std::vector<std::string> steps;
    for (const PatternStep& step : match_.steps) steps.push_back(step.name);
    if (const std::string hint = syntax::suggest(path.path[0].text, steps);
        path.path.size() > 1 && !hint.empty()) {
      return context.error(Kind::UnknownName, path.span,
                           fmt::format("there is no step `{}`", path.path[0].text), hint);
    }
    if (rows_.relation.openings.empty() && !check(path, rows_).known()) return {};
    return context.error(Kind::Misplaced, path.span,
                         fmt::format("`{}` is not a key, so it needs a step or an aggregate", name),
                         fmt::format("write `{1}.{0}`, or `last({0})`", name, steps[0]));
  }

  Typed aggregate(const Expr& call) override { return attempt_.aggregate(call); }
  Typed positional(const Expr& call) override { return rows_.positional(call); }
  void list(std::vector<Symbol>& symbols) const override {
    fields.list(symbols);
    list_steps(match_, rows_.relation, symbols);
  }

  FieldList fields;

 private:
  RowScope& rows_;
  const plan::Match& match_;
  Attempt& attempt_;
};

PatternStep counted_step(Context& context, const syntax::PatternStep& written) {
  PatternStep step{written.name.text, written.is_negated};
  if (step.is_negated) {
    if (written.least)
      context.error(Kind::Misplaced, written.least->span, "a `no` step has no count",
                    "one row that fits it ends the attempt");
    step.least = step.most = 0;
  } else if (written.least) {
    step.least = constant_count(context, *written.least, "a step's count", 0, kMaxCount);
    step.most = written.most ? constant_count(context, *written.most, "a step's greatest count",
                                              std::max<int64_t>(step.least, 1), kMaxCount)
                             : PatternStep::kUnbounded;
  }
  return step;
}

void read_pattern(Context& context, const syntax::Stage& stage, plan::Match& match) {
  if (stage.steps.size() > kMaxSteps)
    context.give_up(stage.span, fmt::format("a pattern can have at most {} steps", kMaxSteps));
  match.is_strict = !stage.variant.text.empty();
  match.overlaps = stage.option("overlapping") != nullptr;
  match.gives_expired = stage.option("expired") != nullptr;
  if (const syntax::Option* within = stage.option("within")) {
    match.within = constant_duration(context, within->values[0], "`within`", 0);
    match.has_timers = true;
  }
  for (const syntax::PatternStep& written : stage.steps) {
    if (std::ranges::count(match.steps, written.name.text, &PatternStep::name) != 0) {
      context.error(Kind::Duplicate, written.name.span,
                    fmt::format("there is already a step `{}`", written.name.text),
                    "give this one another name, or repeat the first with a count such as `{2}`");
    }
    if (written.is_negated && match.is_strict) {
      context.error(Kind::Misplaced, written.span, "`strict` takes no `no` step",
                    "a row that fits no step already ends the attempt; leave out one of the two");
    }
    match.steps.push_back(counted_step(context, written));
  }
  if (match.steps[0].least == 0) {
    context.error(Kind::Misplaced, stage.steps[0].span, "the first step must take a row",
                  "start with the step that must come, or write `+` for `*`");
  }
  const PatternStep& last = match.steps.back();
  if (last.least != last.most) {
    context.error(
        Kind::Misplaced, stage.steps.back().span,
        "the last step must have a fixed count, or a match would never be known to be whole",
        "write `{N}`, or add a step for the row that ends the run");
  } else if (last.is_negated && !match.within) {
    context.error(Kind::Misplaced, stage.steps.back().span,
                  "a pattern that ends with `no` needs `within`",
                  "add `within D` to say how long no such row may come");
  }
}

// In `a.n > 0 and kind == "buy" and 9 // n > 1`, only the second part joins the guard: the first
// reads the attempt, and may be what keeps the third from failing.
void split_condition(Context& context, const Typed& condition, PatternStep& step) {
  if (!condition.known()) return;
  std::vector<plan::ExprPtr> conjuncts;
  plan::add_conjuncts(condition.expr, conjuncts);
  std::vector<Typed> guards;
  std::vector<Typed> tests;
  for (const plan::ExprPtr& each : conjuncts) {
    const bool must_wait =
        plan::contains(*each, ExprKind::Aggregate) || (!tests.empty() && plan::can_fail(*each));
    (must_wait ? tests : guards).push_back({each, each->span});
  }
  const auto all_of = [&](const std::vector<Typed>& parts) -> plan::ExprPtr {
    if (parts.size() <= 1) return parts.empty() ? nullptr : parts[0].expr;
    return special_form(context, ExprKind::And, kBool, condition.span, parts).expr;
  };
  step.guard = all_of(guards);
  step.test = all_of(tests);
}

void warn(Planner& planner, const syntax::Stage& stage, const Relation& input,
          const plan::Match& match) {
  if (match.has_timers) planner.warn_of_arrival_time(stage, input);
  if (match.within) warn_of_short_expiry(planner.context, stage, input, *match.within);
  if (match.expire) return;
  const bool waits = !match.within && (match.steps.size() > 1 || match.steps[0].most > 1);
  const bool piles_up =
      !match.is_strict &&
      (match.gives_expired ||
       std::ranges::any_of(match.steps,
                           [](const PatternStep& step) { return step.test != nullptr; }) ||
       match.overlaps);
  if (waits && (!match.keys.empty() || piles_up)) {
    planner.warn_of_growth(
        stage, input, "an attempt that never matches is kept for good",
        match.keys.empty() ? "add `within D`" : "add `within D`, or `expire D` to `key by`");
  } else if (!match.previous.empty() && !match.keys.empty()) {
    planner.warn_of_growth(stage, input, "`previous` keeps the last row of every key for good",
                           "if new keys keep coming, add `expire D` to `key by`");
  }
}

// The stage gives both kinds of result, and a filter for each stream tells them apart.
void part_expired(Planner& planner, const syntax::Stage& stage, const Typed& is_expired,
                  Relation& relation) {
  Relation expired = relation;
  planner.add_stage(expired, stage.span, plan::Filter{is_expired.expr});
  planner.name_stream(stage.option("expired")->name.text, std::move(expired));
  planner.add_stage(
      relation, stage.span,
      plan::Filter{call(planner.context, Function::Not, kBool, stage.span, {is_expired}).expr});
}

}  // namespace

void plan_match(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Relation input = relation;
  plan::Match match{keyed_logic(planner, stage, input)};
  read_pattern(context, stage, match);
  Attempt attempt(context, input, match);
  ConditionScope conditions(context, input, match, attempt);
  for (size_t index = 0; index < match.steps.size(); ++index) {
    const Typed condition = coerce(context, check(stage.steps[index].condition, conditions), kBool,
                                   "a step's condition");
    context.spend(condition.size, condition.span);
    split_condition(context, condition, match.steps[index]);
  }

  RowScope rows(context, input);
  MatchResultScope results(rows, match, attempt);
  for (const Expr& item : stage.items) {
    const bool names_itself = item.label.text.empty() && item.names_itself();
    const std::string name = names_itself ? item.path.back().text : result_name(context, item);
    const Typed value = check(item, results);
    if (const Field* old = results.fields.named(name)) {
      if (names_itself && item.path.size() == 1 && input.keys.named(name) != nullptr) continue;
      context.error(Kind::Duplicate, item.span,
                    fmt::format("this match already gives a column `{}`", old->name),
                    "name one of them with `other = ...`");
    }
    results.fields.push_back(planner.define(name, value, match.results));
  }
  const Typed is_expired =
      match.gives_expired
          ? planner.define("expired", leaf(ExprKind::Expired, kBool, stage.span), match.results)
                .value
          : Typed{};
  warn(planner, stage, input, match);

  relation.fields = std::move(results.fields);
  relation.openings.clear();
  relation.time_columns.clear();
  add_keyed_logic(planner, stage, input, relation, std::move(match));
  if (is_expired.known()) part_expired(planner, stage, is_expired, relation);
}

}  // namespace flowjit::check
