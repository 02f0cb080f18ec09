#include <algorithm>
#include <functional>
#include <utility>

#include "compiler/check/aggregates.h"
#include "compiler/check/planner.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

// Results read the row and earlier results. Their aggregates read the row as it came.
class RollingScope : public RowScope {
 public:
  RollingScope(const Relation& output, RowScope& rows, plan::Rolling& rolling)
      : RowScope(rows.context, output), rows_(rows), rolling_(rolling) {}

  Typed aggregate(const syntax::Expr& call) override {
    const bool trails = rolling_.alignment == plan::Alignment::Trailing;
    return add_aggregate(call, rows_, rolling_.aggregates,
                         {.slides = rolling_.frame != plan::Frame::All,
                          .has_own_row = trails,
                          .includes_own_row = rolling_.closed_right});
  }

  Typed positional(const syntax::Expr& call) override {
    if (call.arguments.empty()) return RowScope::positional(call);
    return add_previous(call, rows_, rolling_.previous);
  }

 private:
  RowScope& rows_;
  plan::Rolling& rolling_;
};

void read_alignment(Context& context, const syntax::Stage& stage, plan::Rolling& rolling) {
  const syntax::Option* centered = stage.option("centered");
  const syntax::Option* ahead = stage.option("ahead");
  if (centered == nullptr && ahead == nullptr) return;
  const Span span = (ahead != nullptr ? ahead : centered)->word.span;
  if (centered != nullptr && ahead != nullptr) {
    context.error(Kind::Misplaced, span, "a frame cannot be both `centered` and `ahead`",
                  "write a `rolling` stage for each");
  } else if (!stage.value) {
    context.error(
        Kind::Misplaced, span, "`rolling all` cannot look ahead",
        "give it a number of rows or a span; for totals of all rows, use `window global each`");
  }
  rolling.alignment = ahead != nullptr ? plan::Alignment::Ahead : plan::Alignment::Centered;
  if (ahead != nullptr) std::swap(rolling.closed_left, rolling.closed_right);
}

plan::Rolling frame_of(Context& context, const syntax::Stage& stage) {
  plan::Rolling rolling;
  Scope constants(context);
  const Typed size = stage.value ? check_period(*stage.value, constants) : Typed{};
  if (size.is(TypeKind::Duration)) {
    rolling.frame = plan::Frame::Span;
    rolling.size = constant_duration(context, *stage.value, "a rolling span", 1);
  } else if (size.known()) {
    rolling.frame = plan::Frame::Rows;
    rolling.size = constant_count(context, *stage.value, "the number of rows", 1, kMaxRollingRows);
    rolling.min_rows = rolling.size;
  }
  if (const syntax::Option* option = stage.option("min_rows")) {
    rolling.min_rows = constant_count(context, option->values[0], "`min_rows`", 0);
    if (rolling.frame == plan::Frame::Rows && rolling.min_rows > rolling.size) {
      context.error(
          Kind::BadConstant, option->values[0].span,
          fmt::format("`min_rows` is more than the {} rows that the window holds", rolling.size));
    }
  }
  read_alignment(context, stage, rolling);
  read_closed(stage, rolling.closed_left, rolling.closed_right);
  return rolling;
}

bool reads_ahead(const plan::Previous& row) { return row.kind != plan::Previous::Kind::Back; }

void warn(Planner& planner, const syntax::Stage& stage, const Relation& input,
          const plan::Rolling& rolling) {
  if (rolling.frame == plan::Frame::Span) planner.warn_of_arrival_time(stage, input);
  warn_of_repeats(planner.context, input, rolling.aggregates);
  if (rolling.frame == plan::Frame::Span && !rolling.aggregates.empty())
    warn_of_short_expiry(planner.context, stage, input, rolling.size);
  if (rolling.expire) return;
  if (rolling.looks_ahead && !rolling.keys.empty() &&
      (rolling.frame == plan::Frame::Rows || std::ranges::any_of(rolling.previous, reads_ahead))) {
    return planner.warn_of_growth(stage, input,
                                  "a key that falls silent keeps all later rows waiting for good",
                                  "on a stream that never ends, add `expire D` to `key by`");
  }
  if (rolling.frame == plan::Frame::All && keeps_rows(rolling.aggregates)) {
    planner.warn_of_growth(stage, input, "these aggregates keep every value for good",
                           "on a stream that never ends, roll over a number of rows or a span");
  } else if (!rolling.keys.empty()) {
    planner.warn_of_growth(stage, input, "this keeps the history of every key for good",
                           "if new keys keep coming, add `expire D` to `key by`");
  }
}

// Takes what looks back out of a stage that looks ahead. That is then worked out first, by a stage
// of its own, and the rows wait with its values.
plan::Rolling split_off_past(Planner& planner, plan::Rolling& rolling) {
  plan::Rolling past = rolling;
  past.looks_ahead = false;
  past.results.clear();
  past.previous.clear();
  const bool trails = rolling.alignment == plan::Alignment::Trailing;
  plan::Rolling& frameless = trails ? rolling : past;
  frameless = {.keys = rolling.keys,
               .expire = rolling.expire,
               .previous = frameless.previous,
               .results = frameless.results,
               .is_ordered_by_key = rolling.is_ordered_by_key,
               .looks_ahead = trails};
  const std::vector<plan::Previous> all = std::exchange(rolling.previous, {});
  const std::function<plan::ExprPtr(const plan::ExprPtr&)> split = [&](const plan::ExprPtr& expr) {
    std::string name;
    auto moved = std::make_shared<plan::Expr>(*expr);
    if (expr->kind == plan::ExprKind::Previous) {
      const plan::Previous& row = all[expr->index];
      std::vector<plan::Previous>& list = reads_ahead(row) ? rolling.previous : past.previous;
      moved->index = list.size();
      list.push_back(row);
      if (reads_ahead(row)) return plan::ExprPtr(moved);
      name = row.labels[0].call;
    } else if (expr->kind == plan::ExprKind::Aggregate && trails) {
      name = past.aggregates[expr->index].labels[0].call;
    } else {
      return plan::map_arguments(expr, split);
    }
    return planner.define(name, {moved, expr->span}, past.results).value.expr;
  };
  for (plan::Definition& result : rolling.results) {
    if (result.value) result.value = split(result.value);
  }
  return past;
}

}  // namespace

void plan_rolling(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Relation input = relation;
  const plan::LatePolicy late = planner.late_policy(stage, input);
  const bool by_key = input.event_time && input.keys.size() != 0 && late == plan::LatePolicy::Stop;
  if (input.event_time) planner.add_stage(relation, stage.span, plan::Reorder{late, by_key});
  planner.name_late_rows(stage, input,
                         input.event_time ? std::optional(plan::Port::Late) : std::nullopt);

  plan::Rolling rolling = frame_of(context, stage);
  rolling.keys = input.key_ids();
  rolling.expire = input.expire;
  rolling.is_ordered_by_key = by_key;
  RowScope rows(context, input);
  RollingScope results(relation, rows, rolling);
  for (const syntax::Expr& item : stage.items) {
    relation.fields.put(
        planner.define(result_name(context, item), check(item, results), rolling.results));
  }
  if (rolling.aggregates.empty() && rolling.alignment != plan::Alignment::Trailing) {
    rolling.alignment = plan::Alignment::Trailing;
    rolling.closed_left = false;
    rolling.closed_right = true;
  }
  rolling.looks_ahead = rolling.alignment != plan::Alignment::Trailing ||
                        std::ranges::any_of(rolling.previous, reads_ahead);
  warn(planner, stage, input, rolling);
  if (rolling.looks_ahead) {
    plan::Rolling past = split_off_past(planner, rolling);
    if (!past.results.empty()) planner.add_stage(relation, stage.span, std::move(past));
  }
  planner.add_stage(relation, stage.span, std::move(rolling));
}

}  // namespace flowjit::check
