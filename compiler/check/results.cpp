#include <algorithm>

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

bool keeps_rows(std::span<const plan::Aggregate> aggregates) {
  return std::ranges::any_of(aggregates, [](const plan::Aggregate& a) {
    return a.kind == AggregateKind::Quantile || a.kind == AggregateKind::CountDistinct ||
           a.kind == AggregateKind::StringAgg || a.kind == AggregateKind::Collect;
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
