#include "compiler/check/window_join.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/check/aggregates.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::ColumnId;
using plan::ExprKind;

// The columns go by their own names too.
class RightRow : public RowScope {
 public:
  RightRow(Context& context, const Relation& right, const Relation& left)
      : RowScope(context, right), left_(left) {}

  Typed missing(const syntax::Expr& path) override {
    if (!relation.openings.empty() || find_field(context, left_.fields, path) == nullptr)
      return RowScope::missing(path);
    return context.error(Kind::Misplaced, path.span, "a join's aggregates read only its right side",
                         "use the left side's columns outside them, as in `x - avg(right.x)`");
  }

 private:
  const Relation& left_;
};

class Results : public RowScope {
 public:
  Results(const Relation& left, RightRow& rows, const std::string& side, plan::Join& join)
      : RowScope(rows.context, left), rows_(rows), side_(side), join_(join) {}

  Typed aggregate(const syntax::Expr& call) override {
    return add_aggregate(call, rows_, join_.aggregates, {.slides = true});
  }

  Typed missing(const syntax::Expr& path) override {
    if (path.path.size() == 1 || path.path[0].text != side_) return RowScope::missing(path);
    const std::string name = syntax::dotted(path.path);
    return context.error(
        Kind::Misplaced, path.span,
        fmt::format("`{}` has a value in each right row, so it needs an aggregate", name),
        fmt::format("write `last({})`", name));
  }

 private:
  RightRow& rows_;
  const std::string& side_;
  plan::Join& join_;
};

Relation under_its_name(Relation right, const std::string& side) {
  FieldList fields;
  for (Field& field : right.fields) {
    field.aliases.push_back(side + "." + field.shown());
    fields.push_back(std::move(field));
  }
  right.fields = std::move(fields);
  for (Opening& opening : right.openings) opening.side = side;
  return right;
}

// Snapshots know these columns by their names, which follow the aggregate's text.
void hoist_failures(Planner& planner, plan::Aggregate& aggregate,
                    std::vector<plan::Definition>& definitions) {
  std::string name = aggregate.labels[0].operands;
  const auto hoist = [&](plan::ExprPtr& expr, const plan::ExprPtr& only_if) {
    name += "'";
    if (!expr || !plan::can_fail(*expr)) return;
    Typed value{expr, expr->span};
    if (only_if) {
      const std::array choice{Typed{only_if, value.span}, value,
                              literal(Value(expr->type), value.span)};
      value = special_form(planner.context, ExprKind::If, expr->type, value.span, choice);
    }
    expr = planner.define(name, value, definitions).value.expr;
  };
  hoist(aggregate.filter, nullptr);
  for (plan::ExprPtr& argument : aggregate.arguments) hoist(argument, aggregate.filter);
  for (plan::ExprPtr& error : aggregate.rounding_errors) hoist(error, aggregate.filter);
}

void rename_columns(Planner& planner, plan::Aggregate& aggregate,
                    std::vector<plan::Renaming>& renamings) {
  const auto joined_id = [&](ColumnId id) {
    const auto known = std::ranges::find(renamings, id, &plan::Renaming::from);
    if (known != renamings.end()) return known->to;
    planner.plan.columns.push_back(plan::Column(planner.plan.columns[id]));
    return renamings.emplace_back(id, static_cast<ColumnId>(planner.plan.columns.size() - 1)).to;
  };
  const auto rename = [&](plan::ExprPtr& expr) {
    if (expr) expr = plan::renumbered(expr, ExprKind::Column, joined_id);
  };
  rename(aggregate.filter);
  std::ranges::for_each(aggregate.arguments, rename);
  std::ranges::for_each(aggregate.rounding_errors, rename);
}

}  // namespace

void add_window_aggregates(Planner& planner, const syntax::Stage& stage, Relation& left,
                           Relation& right, plan::Join& join) {
  const Relation named = under_its_name(right, stage.name.text);
  const Relation input = left;
  RightRow rows(planner.context, named, input);
  Results results(left, rows, stage.name.text, join);
  for (const syntax::Expr& item : stage.items) {
    left.fields.put(
        planner.define(result_name(planner.context, item), check(item, results), join.results));
  }
  warn_of_repeats(planner.context, right, join.aggregates);
  if (const plan::ExprPtr condition = std::exchange(join.condition, nullptr)) {
    const auto own_id = [&](ColumnId id) {
      const auto found = std::ranges::find(join.right_columns, id, &plan::Renaming::to);
      return found != join.right_columns.end() ? found->from : id;
    };
    planner.add_stage(right, stage.span,
                      plan::Filter{plan::renumbered(condition, ExprKind::Column, own_id)});
  }
  std::vector<plan::Definition> hoisted;
  for (plan::Aggregate& aggregate : join.aggregates) {
    hoist_failures(planner, aggregate, hoisted);
    rename_columns(planner, aggregate, join.right_columns);
  }
  planner.compute(right, stage.span, std::move(hoisted));
}

}  // namespace flowjit::check
