#include <algorithm>

#include "compiler/check/aggregates.h"
#include "compiler/check/planner.h"

namespace flowjit::check {
namespace {

// Results read the row and earlier results. Their aggregates read the row as it came.
class RollingScope : public RowScope {
 public:
  RollingScope(const Relation& output, RowScope& rows, plan::Rolling& rolling)
      : RowScope(rows.context, output), rows_(rows), rolling_(rolling) {}

  Typed aggregate(const syntax::Expr& call) override {
    return add_aggregate(call, rows_, rolling_.aggregates);
  }

  Typed positional(const syntax::Expr& call) override {
    if (call.path[0].text != "previous") return RowScope::positional(call);
    return add_previous(call, rows_, rolling_.previous);
  }

 private:
  RowScope& rows_;
  plan::Rolling& rolling_;
};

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
  if (const syntax::Option* closed = stage.option("closed")) {
    rolling.closed_left = closed->name.text == "left" || closed->name.text == "both";
    rolling.closed_right = closed->name.text == "right" || closed->name.text == "both";
  }
  return rolling;
}

void warn(Planner& planner, const syntax::Stage& stage, const Relation& input,
          const plan::Rolling& rolling) {
  if (rolling.frame == plan::Frame::Span) planner.warn_of_arrival_time(stage, input);
  warn_of_repeats(planner.context, input, rolling.aggregates);
  if (rolling.frame == plan::Frame::Span && !rolling.aggregates.empty())
    warn_of_short_expiry(planner.context, stage, input, rolling.size);
  if (rolling.expire) return;
  if (rolling.frame == plan::Frame::All && keeps_rows(rolling.aggregates)) {
    planner.warn_of_growth(stage, input, "these aggregates keep every value for good",
                           "on a stream that never ends, roll over a number of rows or a span");
  } else if (!rolling.keys.empty()) {
    planner.warn_of_growth(stage, input, "this keeps the history of every key for good",
                           "if new keys keep coming, add `expire D` to `key by`");
  }
}

}  // namespace

void plan_rolling(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  Context& context = planner.context;
  const Relation input = relation;
  if (input.event_time)
    planner.add_stage(relation, stage.span, plan::Reorder{planner.late_policy(stage, input)});
  planner.name_late_rows(stage, input,
                         input.event_time ? std::optional(plan::Port::Late) : std::nullopt);

  plan::Rolling rolling = frame_of(context, stage);
  rolling.keys = input.key_ids();
  rolling.expire = input.expire;
  RowScope rows(context, input);
  RollingScope results(relation, rows, rolling);
  for (const syntax::Expr& item : stage.items) {
    relation.fields.put(
        planner.define(result_name(context, item), check(item, results), rolling.results));
  }
  warn(planner, stage, input, rolling);
  planner.add_stage(relation, stage.span, std::move(rolling));
}

}  // namespace flowjit::check
