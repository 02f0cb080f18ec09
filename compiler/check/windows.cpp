#include <algorithm>

#include "compiler/check/aggregates.h"
#include "compiler/check/planner.h"
#include "compiler/check/window_shape.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::ExprKind;
using plan::WindowKind;

// Results read the keys, the bounds and earlier results. Only their aggregates read rows.
class ResultScope : public Scope {
 public:
  ResultScope(RowScope& rows, plan::Window& window)
      : Scope(rows.context), rows_(rows), window_(window) {}

  std::optional<Typed> find(const syntax::Expr& path) override {
    const Field* field = find_field(context, fields, path);
    return field ? std::optional(read_field(context, *field, path.span)) : std::nullopt;
  }

  Typed missing(const syntax::Expr& path) override {
    const std::string name = syntax::dotted(path.path);
    if (name == "window_start" || name == "window_end") {
      return context.error(Kind::UnknownColumn, path.span,
                           fmt::format("a global window has no `{}`", name),
                           "`min(row_time())` and `max(row_time())` are the times of its rows");
    }
    if (rows_.relation.openings.empty() && !check(path, rows_).known()) return {};
    return context.error(Kind::Misplaced, path.span,
                         fmt::format("`{}` is not a key, so it needs an aggregate", name),
                         fmt::format("write `last({0})`, or add `{0}` to `key by`", name));
  }

  Typed aggregate(const syntax::Expr& call) override {
    Typed value =
        add_aggregate(call, rows_, window_.aggregates,
                      {.is_in_order = false, .slides = window_.kind == WindowKind::SlidingCount});
    const auto& user = window_.aggregates.back().user;
    if (window_.kind == WindowKind::Session && user && !user->can_merge) {
      context.error(Kind::Merge, call.span,
                    fmt::format("sessions merge, but `{}` has no `on merge`", user->name),
                    "an aggregate that depends on the order of rows cannot be used on sessions");
    }
    return value;
  }

  Typed positional(const syntax::Expr& call) override {
    const std::string& name = call.path[0].text;
    if (name == "pane") return leaf(ExprKind::Pane, kInt, call.span);
    if (name == "fired_at") return leaf(ExprKind::FiredAt, kTime, call.span);
    if (name == "fired_by") return leaf(ExprKind::FiredBy, kString, call.span);
    return Scope::positional(call);
  }

  void list(std::vector<Symbol>& symbols) const override { fields.list(symbols); }

  FieldList fields;

 private:
  RowScope& rows_;
  plan::Window& window_;
};

bool is_global(const plan::Window& window) {
  return window.kind == WindowKind::Global || window.kind == WindowKind::SlidingCount;
}

bool any_result(const plan::Trigger& trigger, bool (*test)(const plan::Statement&)) {
  return plan::any_statement(trigger.on_element.body, test) ||
         plan::any_statement(trigger.on_event_time.body, test) ||
         plan::any_statement(trigger.on_processing_time.body, test);
}

bool may_repeat_rows(const plan::Window& window, const Program& program) {
  return !window.purge_on_fire &&
         std::ranges::any_of(window.triggers, [&](const plan::Trigger& trigger) {
           if (trigger.name == "on_time" && !program.triggers.contains(trigger.name))
             return window.lateness > 0;
           return any_result(trigger, [](const plan::Statement& s) { return s.fire && !s.purge; });
         });
}

void warn_of_arrival_order(Planner& planner, const Relation& input, const plan::Window& window) {
  if (!planner.properties(input).is_disordered) return;
  for (const plan::Aggregate& aggregate : window.aggregates) {
    const auto& user = aggregate.user;
    if (aggregate.kind != plan::AggregateKind::StringAgg && (!user || user->can_merge)) continue;
    planner.context.warn(
        Kind::ArrivalOrder, aggregate.span,
        fmt::format("`{}` takes rows as they arrive, which under a `lag` is not in time order",
                    user ? user->name : "string_agg"),
        fmt::format("put `sort by` the time column before the window{}",
                    user ? "; or, if the order does not matter, give it an `on merge`" : ""));
  }
}

void warn(Planner& planner, const syntax::Stage& stage, const Relation& input,
          const plan::Window& window) {
  if (!is_global(window) || stage.option("timeout") != nullptr)
    planner.warn_of_arrival_time(stage, input);
  warn_of_repeats(planner.context, input, window.aggregates);
  warn_of_arrival_order(planner, input, window);
  if (const syntax::Option* timeout = stage.option("timeout"); timeout && is_global(window)) {
    warn_of_short_expiry(planner.context, stage, input,
                         constant_duration(planner.context, timeout->values[0], "`timeout`", 1));
  }
  if (!is_global(window) || window.expire) return;
  const bool empties =
      window.purge_on_fire || window.kind == WindowKind::SlidingCount ||
      std::ranges::any_of(window.triggers, [](const plan::Trigger& trigger) {
        return any_result(trigger, [](const plan::Statement& s) { return s.purge; });
      });
  if (!empties && (window.each || keeps_rows(window.aggregates))) {
    planner.warn_of_growth(
        stage, input, "this window keeps every row for good",
        "on a stream that never ends, use a time window, or a trigger with `fire_and_purge`");
  } else if (!window.keys.empty()) {
    planner.warn_of_growth(stage, input, "this keeps a window for every key for good",
                           "if new keys keep coming, add `expire D` to `key by`");
  }
}

}  // namespace

void plan_window(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Relation input = relation;
  RowScope rows(context, input);
  plan::Window window = window_shape(stage, rows);
  window.keys = input.key_ids();
  window.late = planner.late_policy(stage, input);
  if (is_global(window)) window.expire = input.expire;
  if (stage.items.empty() && !window.each) {
    context.error(
        Kind::Window, stage.span, "this window has no aggregates",
        "end it with some, such as `count(), total = sum(amount)`, or with `each` for its rows");
  }

  ResultScope results(rows, window);
  results.fields = input.keys;
  auto add_result = [&](const std::string& name, const Typed& value, Span span) {
    const Field field = planner.define(name, value, window.results);
    const Field* old = results.fields.named(name);
    if (old != nullptr) results.fields.erase(*old);
    if (old != nullptr && !window.each) {
      context.error(Kind::Duplicate, span,
                    fmt::format("this window already gives a column `{}`", name),
                    "name one of them with `other = ...`");
    }
    results.fields.push_back(field);
    if (window.each) relation.fields.put(field);
    return field.id;
  };
  relation.firings.reset();
  if (!is_global(window)) {
    const Span kind = stage.variant.span;
    relation.firings = {
        {window.keys, add_result("window_start", leaf(ExprKind::WindowStart, kTime, kind), kind),
         add_result("window_end", leaf(ExprKind::WindowEnd, kTime, kind), kind),
         window.kind == WindowKind::Session},
        planner.plan.stages.size(),
        window.each};
  }
  for (const syntax::Expr& item : stage.items) {
    const bool bare = item.kind == syntax::ExprKind::Path && item.label.text.empty();
    const std::string name = result_name(context, item);
    if (!bare)
      add_result(name, check(item, results), item.label.text.empty() ? item.span : item.label.span);
  }

  warn(planner, stage, input, window);
  if (!window.each) {
    relation.fields = std::move(results.fields);
    relation.openings.clear();
  }
  relation.last_keys = window.keys;
  relation.time_columns.clear();
  relation.repeats = may_repeat_rows(window, context.program);
  planner.add_stage(relation, stage.span, std::move(window));
  planner.name_late_rows(stage, input, plan::Port::Late);
}

}  // namespace flowjit::check
