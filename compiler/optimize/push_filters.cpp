#include <algorithm>
#include <set>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"

// A filter moves up one stage at a time. It never passes Time, since the rows that it drops still
// move the watermark; nor a stage that could call one of those rows late or bad, or count it.
namespace flowjit::optimize {
namespace {

using namespace plan;

bool holds_rows(const Stage& stage, size_t input) {
  return stage.heading && (stage.heading->kind != "lookup" || input == 1);
}

// A filter, and the stage that feeds it alone.
struct Step {
  Plan& plan;
  size_t filter;
  size_t above;

  ExprPtr& condition() const { return std::get<Filter>(plan.stages[filter].operation).condition; }

  // Filters one input of the stage above, and returns where the new filter is.
  StageId filter_input(size_t input, ExprPtr test) {
    if (Stage& stage = plan.stages[above]; holds_rows(stage, input)) {
      stage.heading->lists["omits"].push_back("that fail `" + print(*test, plan) + "`");
    }
    insert_stage(plan, above, input, Filter{std::move(test)}, plan.stages[filter].span);
    ++filter;
    return plan.stages[above++].id;
  }
};

using Moved = std::vector<StageId>;

// Whether it gives the same on the other side of a stage that holds rows or remakes them.
bool reads_only_columns(const Expr& condition) {
  return !can_fail(condition) && !contains(condition, ExprKind::RowTime) &&
         !contains(condition, ExprKind::Flushed);
}

template <typename Test>
bool all_columns(const Expr& condition, Test test) {
  return std::ranges::all_of(columns_read(condition), test);
}

ExprPtr before_renaming(const ExprPtr& condition, const std::vector<Renaming>& renamings) {
  return renumbered(condition, ExprKind::Column, [&](ColumnId column) {
    return std::ranges::find(renamings, column, &Renaming::to)->from;
  });
}

Moved pass_whole(Step step) {
  const StageId moved = step.filter_input(0, step.condition());
  remove_stage(step.plan, step.filter);
  return {moved};
}

// The definitions that the filter reads, or that can fail, stay above it.
Moved pass_compute(Step step, Compute& compute) {
  const std::vector<ColumnId> read = columns_read(*step.condition());
  std::set<ColumnId> needed(read.begin(), read.end());
  Compute stays;
  Compute passed;
  for (auto each = compute.definitions.rbegin(); each != compute.definitions.rend(); ++each) {
    const bool must_stay = needed.contains(each->column) || can_fail(*each->value);
    if (must_stay)
      std::ranges::copy(columns_read(*each->value), std::inserter(needed, needed.end()));
    (must_stay ? stays : passed).definitions.push_back(*each);
  }
  if (passed.definitions.empty()) return {};
  if (stays.definitions.empty()) return pass_whole(step);
  std::ranges::reverse(stays.definitions);
  std::ranges::reverse(passed.definitions);
  compute = std::move(passed);
  insert_stage(step.plan, step.above, 0, std::move(stays), step.plan.stages[step.above].span);
  return pass_whole({step.plan, step.filter + 1, step.above + 1});
}

Moved pass_union(Step step, const Union& both) {
  ExprPtr left = before_renaming(step.condition(), both.left);
  ExprPtr right = before_renaming(step.condition(), both.right);
  Moved moved{step.filter_input(0, std::move(left)), step.filter_input(1, std::move(right))};
  remove_stage(step.plan, step.filter);
  return moved;
}

ExprPtr all_of(std::vector<ExprPtr> conjuncts) {
  if (conjuncts.size() == 1) return conjuncts[0];
  const Span span = conjuncts[0]->span;
  return std::make_shared<const Expr>(
      Expr{.kind = ExprKind::And, .type = kBool, .span = span, .arguments = std::move(conjuncts)});
}

Moved pass_join(Step step, const Join& join) {
  if (join.has_late_rows() || (join.condition && can_fail(*join.condition))) return {};
  const auto is_right = [&](ColumnId column) {
    return std::ranges::count(join.right_columns, column, &Renaming::to) > 0;
  };
  const Stage& stage = step.plan.stages[step.above];
  const auto may_pass = [&](size_t input) {
    return stage.may_omit_rows || !holds_rows(stage, input);
  };
  std::vector<ExprPtr> conjuncts;
  add_conjuncts(step.condition(), conjuncts);
  std::vector<ExprPtr> left;
  std::vector<ExprPtr> right;
  std::vector<ExprPtr> rest;
  for (const ExprPtr& conjunct : conjuncts) {
    if (may_pass(0) && all_columns(*conjunct, std::not_fn(is_right))) {
      left.push_back(conjunct);
    } else if (may_pass(1) && !join.keep_unmatched && all_columns(*conjunct, is_right)) {
      // In a left join this would turn pairs into unmatched rows.
      right.push_back(before_renaming(conjunct, join.right_columns));
    } else {
      rest.push_back(conjunct);
    }
  }
  Moved moved;
  if (!left.empty()) moved.push_back(step.filter_input(0, all_of(left)));
  if (!right.empty()) moved.push_back(step.filter_input(1, all_of(right)));
  if (rest.empty()) {
    remove_stage(step.plan, step.filter);
  } else {
    step.condition() = all_of(rest);
  }
  return moved;
}

// Whether the filter keeps or drops all the rows of a value. 0.0 and -0.0 are one value.
bool goes_by_keys(const Step& step, const Distinct& distinct) {
  return all_columns(*step.condition(), [&](ColumnId column) {
    return std::ranges::count(distinct.keys, column) > 0 &&
           step.plan.columns[column].type != kFloat;
  });
}

// Returns the filters that the one at `position` has become, if it moved.
Moved move_up(Plan& plan, size_t position) {
  const auto above = private_input(plan, position);
  if (!above) return {};
  const Step step{plan, position, *above};
  Stage& stage = plan.stages[*above];
  if (auto* compute = std::get_if<Compute>(&stage.operation)) return pass_compute(step, *compute);
  if (!reads_only_columns(*step.condition())) return {};
  if (const auto* unnest = std::get_if<Unnest>(&stage.operation)) {
    const auto is_given = [&](ColumnId column) { return column != unnest->element; };
    const bool passes = all_columns(*step.condition(), is_given) && !calls_host(*step.condition());
    return passes ? pass_whole(step) : Moved();
  }
  if (!stage.may_omit_rows && stage.inputs.size() == 1) return {};
  if (is<Sort>(stage)) return pass_whole(step);
  if (const auto* distinct = std::get_if<Distinct>(&stage.operation)) {
    return !distinct->within && goes_by_keys(step, *distinct) ? pass_whole(step) : Moved();
  }
  // A stream that meets itself must keep giving each row to the left side first.
  if (stage.inputs.size() != 2 || stage.inputs[0].stage == stage.inputs[1].stage) return {};
  if (const auto* both = std::get_if<Union>(&stage.operation)) return pass_union(step, *both);
  return pass_join(step, std::get<Join>(stage.operation));
}

}  // namespace

bool push_filters(Plan& plan) {
  Moved pending;
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    if (is<Filter>(*stage)) pending.push_back(stage->id);
  }
  bool changed = false;
  while (!pending.empty()) {
    const size_t position = index_of(plan, pending.back());
    pending.pop_back();
    const Moved moved = move_up(plan, position);
    pending.insert(pending.end(), moved.begin(), moved.end());
    changed = changed || !moved.empty();
  }
  return changed;
}

}  // namespace flowjit::optimize
