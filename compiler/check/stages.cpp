#include <algorithm>

#include "compiler/check/nested.h"
#include "compiler/check/objects.h"
#include "compiler/check/planner.h"

// The stages that have no aggregates and one input.
namespace flowjit::check {
namespace {

using syntax::Expr;
using Definitions = std::vector<plan::Definition>;

bool is_bare_column(const Expr& item) { return item.names_itself() && item.label.text.empty(); }

void needs_name(Context& context, const Expr& item) {
  if (item.kind == syntax::ExprKind::String) {
    context.error(Kind::NeedsName, item.span, "this is text, not a column",
                  "a column's name with spaces goes in backticks");
    return;
  }
  context.error(Kind::NeedsName, item.span, "this needs a name",
                fmt::format("write `name = {}`", item.span.end - item.span.begin > 40
                                                     ? "..."
                                                     : context.query.sources->text(item.span)));
}

// A column that an item of `select` or `key by` names, under the name that it has from there on.
Field named_column(Planner& planner, const Expr& path, const Typed& value, RowScope& scope,
                   Definitions& definitions) {
  if (path.kind != syntax::ExprKind::Path)
    return planner.define(path.path[0].text, value, definitions);
  const Field* old = find_field(planner.context, scope.relation.fields, path);
  const std::string& first = path.path[0].text;
  const std::string& last = path.path.back().text;
  Field field = planner.as_column(last, value, definitions);
  if (old != nullptr) field.aliases = old->aliases;
  if (path.path.size() == 1) return field;

  field.aliases.push_back(syntax::dotted(path.path));
  const auto& openings = scope.relation.openings;
  const bool renamed = old != nullptr && old->name.find('.') == std::string::npos;
  if (renamed) field.name = old->shown();
  if (!openings.empty() && (renamed || std::ranges::count(openings, first, &Opening::side) > 0)) {
    // Without the data it is not known whether a joined column's name was taken.
    field.name = first + "_" + last;
    field.aliases.push_back(last);
  }
  return field;
}

void add_unique(Context& context, FieldList& fields, Field field, const Expr& item) {
  if (fields.named(field.name) == nullptr) return fields.push_back(std::move(field));
  context.error(Kind::Duplicate, item.label.text.empty() ? item.span : item.label.span,
                fmt::format("two columns would be named `{}`", field.name),
                "name one with `other = ...`");
}

void limit_keys(Context& context, const syntax::Stage& stage) {
  if (stage.items.size() <= plan::kMaxKeys) return;
  context.give_up(stage.span, fmt::format("a stage can go by at most {} columns", plan::kMaxKeys));
}

// The columns that hold the values of a stage's items.
std::vector<plan::SortKey> item_columns(Planner& planner, const syntax::Stage& stage,
                                        Relation& relation) {
  limit_keys(planner.context, stage);
  RowScope scope(planner.context, relation);
  Definitions definitions;
  std::vector<plan::SortKey> columns;
  for (const Expr& item : stage.items) {
    if (!item.label.text.empty()) {
      planner.context.error(Kind::Misplaced, item.label.span, "this stage adds no column",
                            "define it with `let` first");
    }
    Typed value = check(item, scope);
    if (stage.kind == syntax::StageKind::Distinct) value = as_key(planner.context, value);
    if (item.kind == syntax::ExprKind::Int || item.kind == syntax::ExprKind::String) {
      planner.context.error(Kind::BadConstant, item.span, "this is a constant, not a column",
                            "write the column's name, in backticks if it has spaces");
    }
    const plan::ColumnId id = planner.as_column("by", value, definitions).id;
    if (std::ranges::count(columns, id, &plan::SortKey::column) == 0)
      columns.push_back({id, item.descending});
  }
  planner.compute(relation, stage.span, std::move(definitions));
  return columns;
}

std::optional<int64_t> duration_option(Context& context, const syntax::Stage& stage,
                                       std::string_view word, int64_t least) {
  const syntax::Option* option = stage.option(word);
  if (option == nullptr) return std::nullopt;
  return constant_duration(context, option->values[0], fmt::format("`{}`", word), least);
}

void give_rows_at_the_end(Relation& relation) {
  relation.time_columns.clear();
  relation.firings.reset();
}

plan::RankedWindow ranked_window(Planner& planner, Firings& firings, Span span) {
  if (firings.many_rows && !firings.window.pane) {
    std::vector<plan::Definition> pane;
    firings.window.pane = planner.define("pane", leaf(plan::ExprKind::Pane, kInt, span), pane).id;
    std::get<plan::Window>(planner.plan.stages[firings.stage].operation).results.push_back(pane[0]);
  }
  return firings.window;
}

}  // namespace

void plan_time(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  RowScope scope(context, relation);
  Typed value = check(*stage.value, scope);
  if (value.is(TypeKind::String) && !value.is_constant()) {
    value = context.wrong_type(value, "event time", "a time or a number",
                               "declare the column as `time` with `input` to see which value is "
                               "not one, or use `parse_time`");
  }
  if (!value.is_number()) value = coerce(context, value, kTime, "event time");

  const auto lag = duration_option(context, stage, "lag", 0);
  planner.add_stage(relation, stage.span,
                    plan::Time{value.expr, lag.value_or(0), lag.has_value(),
                               duration_option(context, stage, "idle", 1),
                               duration_option(context, stage, "ahead", 0)});
  relation.event_time = true;
  relation.lag_written = lag.has_value();
  relation.firings.reset();
  relation.time_columns.clear();
  if (value.known() && value.expr->kind == plan::ExprKind::Column)
    relation.time_columns = {value.expr->index};
}

void plan_where(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  RowScope scope(planner.context, relation);
  const Typed condition = coerce(planner.context, check(*stage.value, scope), kBool, "a condition");
  planner.context.spend(condition.size, stage.span);
  planner.add_stage(relation, stage.span, plan::Filter{condition.expr});
}

void plan_let(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  RowScope scope(planner.context, relation);
  Definitions definitions;
  for (const Expr& item : stage.items) {
    if (item.label.text.empty()) {
      needs_name(planner.context, item);
    } else {
      relation.fields.put(planner.define(item.label.text, check(item, scope), definitions));
    }
  }
  planner.compute(relation, stage.span, std::move(definitions));
}

void plan_select(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  RowScope scope(planner.context, relation);
  Definitions definitions;
  FieldList selected;
  scope.fallback = &selected;
  for (const Expr& item : stage.items) {
    if (is_bare_column(item)) {
      add_unique(planner.context, selected,
                 named_column(planner, item, check(item, scope), scope, definitions), item);
      continue;
    }
    const Typed value = check(item, scope);
    if (!item.label.text.empty()) {
      add_unique(planner.context, selected, planner.define(item.label.text, value, definitions),
                 item);
    } else if (value.known() || !has_errors(planner.context.diagnostics)) {
      needs_name(planner.context, item);
    }
  }
  planner.compute(relation, stage.span, std::move(definitions));
  relation.fields = std::move(selected);
  relation.openings.clear();
}

void plan_drop(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  const Relation input = relation;
  Definitions definitions;
  for (const Expr& path : stage.items) {
    planner.context.spend(relation.fields.size() / 8, path.span);
    if (!drop_field(planner, relation.fields, path, definitions))
      RowScope(planner.context, input).missing(path);
  }
  planner.compute(relation, stage.span, std::move(definitions));
}

void plan_unnest(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Expr& written = *stage.value;
  const bool is_in_place = stage.name.text.empty();
  if (is_in_place && written.kind != syntax::ExprKind::Path) return needs_name(context, written);
  RowScope scope(context, relation);
  Typed list = check(written, scope);
  if (list.is(TypeKind::Map)) {
    list = call(context, Function::Entries, list_type(list.type().element()), list.span, {list});
  }
  list = as_list(context, list, "what `unnest` takes");

  const Field* old = is_in_place ? find_field(context, relation.fields, written) : nullptr;
  const std::string name = !is_in_place     ? stage.name.text
                           : old != nullptr ? old->shown()
                                            : syntax::dotted(written.path);
  Field element = planner.new_field(
      name,
      list.known() ? leaf(plan::ExprKind::Column, list.type().element(), stage.span) : Typed{});

  Definitions definitions;
  const plan::ColumnId whole = planner.as_column("list", list, definitions).id;
  planner.compute(relation, stage.span, std::move(definitions));
  planner.add_stage(relation, stage.span,
                    plan::Unnest{whole, element.id, stage.variant.text == "left"});
  Definitions around;
  const bool is_member = is_in_place && old == nullptr && list.known() &&
                         change_member(planner, relation.fields, written, &element.value, around);
  if (!is_member) relation.fields.put(std::move(element));
  planner.compute(relation, stage.span, std::move(around));
  if (relation.firings) relation.firings->many_rows = true;
}

void plan_key(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  limit_keys(planner.context, stage);
  RowScope scope(planner.context, relation);
  Definitions definitions;
  FieldList keys;
  for (const Expr& item : stage.items) {
    if (is_bare_column(item)) {
      const Typed key = as_key(planner.context, check(item, scope));
      add_unique(planner.context, keys, named_column(planner, item, key, scope, definitions), item);
    } else if (item.label.text.empty()) {
      needs_name(planner.context, item);
    } else {
      Field key =
          planner.define(item.label.text, as_key(planner.context, check(item, scope)), definitions);
      relation.fields.put(key);
      add_unique(planner.context, keys, std::move(key), item);
    }
  }
  planner.compute(relation, stage.span, std::move(definitions));
  relation.keys = std::move(keys);
  relation.last_keys = relation.key_ids();
  relation.expire = duration_option(planner.context, stage, "expire", 1);
}

void plan_sort(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  std::vector<plan::SortKey> order = item_columns(planner, stage, relation);
  const Relation input = relation;
  if (order.size() == 1 && !order[0].descending &&
      relation.time_columns.contains(order[0].column)) {
    planner.add_stage(relation, stage.span, plan::Reorder{planner.late_policy(stage, input)});
    planner.name_late_rows(stage, input, plan::Port::Late);
    return;
  }
  planner.add_stage(relation, stage.span, plan::Sort{std::move(order)});
  planner.name_late_rows(stage, input, std::nullopt);
  give_rows_at_the_end(relation);
}

void plan_distinct(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  plan::Distinct distinct{.within = duration_option(planner.context, stage, "within", 1),
                          .late = planner.late_policy(stage, relation)};
  for (plan::SortKey key : item_columns(planner, stage, relation))
    distinct.keys.push_back(key.column);
  if (distinct.within) {
    planner.warn_of_arrival_time(stage, relation);
  } else if (const syntax::Option* late = stage.option("late")) {
    planner.context.error(Kind::Misplaced, late->word.span,
                          "without `within`, no row is late for `distinct`");
  } else {
    planner.warn_of_growth(stage, relation, "this keeps every value for good",
                           "on a stream that never ends, add `within D`");
  }
  const Relation input = relation;
  planner.add_stage(relation, stage.span, std::move(distinct));
  planner.name_late_rows(stage, input, plan::Port::Late);
  relation.repeats = false;
}

void plan_top(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  plan::Top top{.keys = relation.key_ids(),
                .order = item_columns(planner, stage, relation),
                .count = constant_count(planner.context, *stage.value, "the number of rows", 1),
                .with_ties = stage.option("with") != nullptr};
  if (relation.firings) {
    if (relation.firings->window.keys.empty() && !relation.firings->many_rows) {
      planner.context.warn(Kind::NothingToRank, stage.span,
                           "`top` ranks within each window, and without a key a window has one row",
                           "to rank the windows, write `sort by ... | limit N`; to rank within "
                           "them, put `key by` before the `window`");
    }
    top.window = ranked_window(planner, *relation.firings, stage.span);
  } else {
    give_rows_at_the_end(relation);
  }
  Field rank = planner.new_field("rank", leaf(plan::ExprKind::Column, kInt, stage.span));
  top.rank = rank.id;
  planner.add_stage(relation, stage.span, std::move(top));
  if (const Field* old = relation.fields.same_name("rank")) relation.fields.erase(*old);
  relation.fields.push_back(std::move(rank));
  relation.repeats = false;
}

void plan_limit(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  planner.add_stage(
      relation, stage.span,
      plan::Limit{constant_count(planner.context, *stage.value, "the number of rows", 0)});
}

}  // namespace flowjit::check
