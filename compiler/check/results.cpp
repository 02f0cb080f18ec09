#include <algorithm>

#include "compiler/check/build.h"
#include "compiler/check/planner.h"
#include "compiler/plan/print.h"

namespace flowjit::check {

using plan::AggregateKind;

std::string result_name(Context& context, const syntax::Expr& item) {
  if (!item.label.text.empty()) return item.label.text;
  if (item.kind == syntax::ExprKind::Call && !item.has_filter) {
    if (item.arguments.empty()) return item.path[0].text;
    if (item.arguments.size() == 1 && item.arguments[0].names_itself()) {
      return item.path[0].text + "_" + item.arguments[0].path.back().text;
    }
  }
  context.error(
      Kind::NeedsName, item.span, "this needs a name",
      item.kind == syntax::ExprKind::Path
          ? "keys are in the result already; any other column needs an aggregate, such as `last`"
          : "write `name = ...`: only the likes of `count()` and `sum(column)` name themselves");
  return fmt::format("#{}", item.span.begin);
}

Typed add_previous(const syntax::Expr& call, Scope& rows, std::vector<plan::Previous>& previous) {
  Context& context = rows.context;
  using enum plan::Previous::Kind;
  const std::string& name = call.path[0].text;
  const auto kind = name == "previous" ? Back : name == "next" ? Next : Interpolated;
  const Typed given = check(call.arguments[0], rows);
  const Typed value = kind == Interpolated
                          ? coerce(context, given, kFloat, "what `interpolate` takes")
                          : settled(context, given);
  const int64_t rows_back =
      call.arguments.size() == 1
          ? 1
          : constant_count(context, call.arguments[1],
                           kind == Back ? "the number of rows back" : "the number of rows ahead", 1,
                           kMaxRollingRows);
  if (!value.known()) return {};
  const std::string operands =
      spelled(call.arguments[0]) + (kind == Interpolated ? "" : fmt::format(", {}", rows_back));
  previous.push_back({value.expr, rows_back, {{name + "(" + operands + ")", operands}}, kind});
  return leaf(plan::ExprKind::Previous, value.type(), call.span, previous.size() - 1);
}

plan::KeyedLogic keyed_logic(const Planner& planner, const syntax::Stage& stage,
                             const Relation& input) {
  return {input.key_ids(), input.expire, planner.late_policy(stage, input), input.event_time,
          input.expire.has_value()};
}

void add_keyed_logic(Planner& planner, const syntax::Stage& stage, const Relation& input,
                     Relation& relation, plan::Operation operation) {
  relation.last_keys = input.key_ids();
  relation.firings.reset();
  relation.repeats = false;
  planner.add_stage(relation, stage.span, std::move(operation));
  planner.name_late_rows(stage, input, plan::Port::Late);
}

void read_closed(const syntax::Stage& stage, bool& left, bool& right) {
  const syntax::Option* closed = stage.option("closed");
  if (closed == nullptr) return;
  left = closed->name.text == "left" || closed->name.text == "both";
  right = closed->name.text == "right" || closed->name.text == "both";
}

bool keeps_rows(std::span<const plan::Aggregate> aggregates) {
  return std::ranges::any_of(aggregates, [](const plan::Aggregate& a) {
    return a.kind == AggregateKind::Quantile || a.kind == AggregateKind::CountDistinct ||
           a.kind == AggregateKind::StringAgg || a.kind == AggregateKind::Collect ||
           a.kind == AggregateKind::Mode || a.kind == AggregateKind::MostCommon ||
           a.kind == AggregateKind::Rank;
  });
}

void warn_of_repeats(Context& context, const Relation& input,
                     std::span<const plan::Aggregate> aggregates) {
  auto adding = std::ranges::find_if(aggregates, [](const plan::Aggregate& a) {
    return a.kind == AggregateKind::Sum || a.kind == AggregateKind::Count ||
           a.kind == AggregateKind::Avg;
  });
  if (!input.repeats || adding == aggregates.end()) return;
  context.warn(Kind::RepeatedFirings, adding->span,
               "the window before this may fire early or late, and each firing repeats the rows of "
               "those before it",
               "give that window `fire_and_purge`, or take `last(x)` here");
}

void warn_of_short_expiry(Context& context, const syntax::Stage& stage, const Relation& input,
                          int64_t span) {
  if (!input.expire || *input.expire >= span) return;
  context.warn(
      Kind::ShortExpiry, stage.span,
      fmt::format("this spans {}, but `expire {}` forgets a quiet key's rows sooner",
                  plan::print_duration(span, context.precision()),
                  plan::print_duration(*input.expire, context.precision())),
      fmt::format("write `expire {}` or more", plan::print_duration(span, context.precision())));
}

}  // namespace flowjit::check
