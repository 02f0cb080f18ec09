#include "compiler/check/aggregates.h"

#include <algorithm>
#include <array>

#include "compiler/check/handlers.h"
#include "compiler/check/nested.h"
#include "compiler/plan/failures.h"
#include "compiler/plan/traverse.h"

namespace flowjit::check {
namespace {

using plan::AggregateKind;

constexpr size_t kMaxAggregates = 1000;  // Of one stage.

struct BuiltIn {
  std::string_view name;
  AggregateKind kind;
  size_t arguments = 1;
};

constexpr auto kBuiltIn = std::to_array<BuiltIn>({
    {"count", AggregateKind::Count},
    {"sum", AggregateKind::Sum},
    {"avg", AggregateKind::Avg},
    {"min", AggregateKind::Min},
    {"max", AggregateKind::Max},
    {"first", AggregateKind::First},
    {"last", AggregateKind::Last},
    {"arg_min", AggregateKind::ArgMin, 2},
    {"arg_max", AggregateKind::ArgMax, 2},
    {"var", AggregateKind::Var},
    {"stddev", AggregateKind::Stddev},
    {"median", AggregateKind::Quantile},
    {"quantile", AggregateKind::Quantile, 2},
    {"count_distinct", AggregateKind::CountDistinct},
    {"any", AggregateKind::Any},
    {"all", AggregateKind::All},
    {"cov", AggregateKind::Cov, 2},
    {"corr", AggregateKind::Corr, 2},
    {"string_agg", AggregateKind::StringAgg, 2},
    {"collect", AggregateKind::Collect},
    {"var_pop", AggregateKind::VarPop},
    {"stddev_pop", AggregateKind::StddevPop},
    {"slope", AggregateKind::Slope, 2},
    {"mode", AggregateKind::Mode},
    {"most_common", AggregateKind::MostCommon, 2},
    {"rank", AggregateKind::Rank},
    {"approx_count_distinct", AggregateKind::ApproxCountDistinct},
    {"approx_quantile", AggregateKind::ApproxQuantile, 2},
});

class Builder {
 public:
  Builder(const syntax::Expr& call, Scope& rows, AggregateUse use)
      : context_(rows.context),
        call_(call),
        rows_(rows),
        use_(use),
        what_(fmt::format("what `{}` takes", call.path[0].text)) {}

  // The type stays Null if it is unknown.
  plan::Aggregate build() {
    aggregate_.span = call_.span;
    if (const auto* declared = find_function(context_, call_.path[0])) {
      arguments_ = check_arguments(call_, *declared, rows_);
      if (declared->name.span.file == kStdlibFile) check_library_arguments(declared->name.text);
      if (!is_of_list_) instantiate_aggregate(context_, *declared, arguments_, aggregate_);
    } else {
      built_in(*std::ranges::find(kBuiltIn, call_.path[0].text, &BuiltIn::name));
    }
    if (call_.has_filter)
      aggregate_.filter =
          (filter_ = coerce(context_, check(call_.arguments.back(), rows_), kBool, "a filter"))
              .expr;
    aggregate_.nanos_per_tick = context_.precision().to_nanos(1);
    const size_t operands = aggregate_.user ? call_.arguments.size() : aggregate_.arguments.size();
    aggregate_.labels = {{spelled(call_), spelled_arguments(call_, operands)}};
    return std::move(aggregate_);
  }

  // What the call gives, from what the aggregate does.
  Typed finish(const Typed& value, AggregateKind kind) {
    const Span span = call_.span;
    if (in_ticks_) return binary(context_, "*", span, int_literal(1, span, kDuration), value);
    if (is_of_list_)
      return call(context_, Function::ListIncrease, value.type().element(), span, {value});
    if (kind != AggregateKind::Rank || !use_.includes_own_row || !arguments_[0].known())
      return value;
    // A row that gives it no value has no rank.
    const auto choose = [&](const Typed& condition, const Typed& then, const Typed& otherwise) {
      return special_form(context_, plan::ExprKind::If, kFloat, span,
                          std::array{condition, then, otherwise});
    };
    const Typed none = literal(Value(kFloat), span);
    const Typed rank = choose(
        special_form(context_, plan::ExprKind::IsNull, kBool, span, arguments_), none, value);
    return filter_.known() ? choose(filter_, rank, none) : rank;
  }

  Type* blank = nullptr;

 private:
  void check_library_arguments(const std::string& name) {
    if (arguments_.empty()) return;
    Typed& last = arguments_.back();
    if (name == "ewma") check_alpha(last);
    if (name == "ema" || name == "rsi" || name == "atr") check_positive(last, kInt, "n");
    if (name == "decayed_avg") check_positive(last, kDuration, "halflife");
    if (name != "increase") return;
    // Its `on merge` takes the later rows. A window's come in any order, so they are put in a list.
    const Type type = summed();
    if (use_.is_in_order || !last.known()) return;
    is_of_list_ = true;
    aggregate_ = {AggregateKind::Collect, list_type(type), call_.span, {last.expr}};
  }

  void check_positive(Typed& value, Type type, std::string_view parameter) {
    const std::string what = fmt::format("the `{}` of `{}`", parameter, call_.path[0].text);
    value = constant_of(context_, value, type, what);
    if (value.known() && value.datum().integer <= 0)
      value = context_.error(Kind::BadConstant, value.span, what + " must be more than 0");
  }

  // It is checked as an argument, so that a row with a wrong one is rejected before it counts.
  void check_alpha(Typed& alpha) {
    const bool is_constant = alpha.is_constant();
    alpha = call(context_, Function::Alpha, kFloat, alpha.span, {alpha});
    if (!is_constant || alpha.is_constant()) return;
    alpha = context_.error(Kind::BadConstant, alpha.span,
                           "the `alpha` of `ewma` must be more than 0 and at most 1",
                           "it is the weight of each new value; for pandas' `span=n`, write "
                           "`2 / (n + 1)`");
  }

  // The int, decimal or duration that a float argument was made from, or else unknown.
  Typed exact_source(const Typed& argument) const {
    const plan::ExprPtr& expr = argument.expr;
    const bool is_made = expr && expr->call && !plan::calls_host(*expr) &&
                         (in_ticks_ || expr->call->function == Function::Convert);
    if (!is_made) return {};
    const Typed source{expr->arguments[0], argument.span, argument.size, argument.depth};
    return source.is_number() || source.is(TypeKind::Duration) ? source : Typed{};
  }

  void note_rounding() {
    const auto is_rounded = [&](const Typed& each) { return exact_source(each).known(); };
    if (std::ranges::none_of(arguments_, is_rounded)) return;
    for (const Typed& argument : arguments_) {
      const Typed error = is_rounded(argument)
                              ? call(context_, Function::RoundingError, kFloat, call_.span,
                                     {exact_source(argument)})
                              : literal(Value(kFloat, Datum::of_float(0)), call_.span);
      aggregate_.rounding_errors.push_back(error.expr);
    }
  }

  void built_in(const BuiltIn& entry) {
    const size_t least = entry.kind == AggregateKind::Count ? 0 : entry.arguments;
    if (!has_arguments(context_, call_, least, entry.arguments)) return;
    aggregate_.kind = entry.kind;
    // A frame holds its rows anyway, so a sketch would save nothing.
    if (use_.slides && entry.kind == AggregateKind::ApproxCountDistinct)
      aggregate_.kind = AggregateKind::CountDistinct;
    if (use_.slides && entry.kind == AggregateKind::ApproxQuantile)
      aggregate_.kind = AggregateKind::Quantile;
    if (entry.kind == AggregateKind::Rank && !use_.has_own_row) {
      context_.error(
          Kind::Misplaced, call_.span, "`rank` needs a `rolling` frame that ends at its row",
          "leave out `centered` and `ahead`; to rank the results of a window, use `top`");
    }
    for (size_t i = 0; i + (call_.has_filter ? 1 : 0) < call_.arguments.size(); ++i) {
      arguments_.push_back(check(call_.arguments[i], rows_));
    }
    aggregate_.type = result_type();
    if (aggregate_.kind == AggregateKind::Quantile) {
      aggregate_.scale = exact_source(arguments_[0]).type().scale;
    } else if (aggregate_.is_of_moments()) {
      note_rounding();
    }
    for (const Typed& argument : arguments_)
      aggregate_.arguments.push_back(settled(context_, argument).expr);
  }

  Type result_type() {
    switch (aggregate_.kind) {
      case AggregateKind::Count:
        return kInt;
      case AggregateKind::Mode:
        blank = arguments_[0].blank;
        return (arguments_[0] = as_key(context_, settled(context_, arguments_[0]))).type();
      case AggregateKind::MostCommon:
        aggregate_.parameter = static_cast<double>(constant_count(
            context_, call_.arguments[1], "the number of values", 1, plan::kMaxElements));
        arguments_ = {as_key(context_, arguments_[0])};
        return listed();
      case AggregateKind::CountDistinct:
      case AggregateKind::ApproxCountDistinct:
        arguments_[0] = as_key(context_, arguments_[0]);
        return kInt;
      case AggregateKind::Collect:
        return listed();
      case AggregateKind::Sum:
        return summed();
      case AggregateKind::Avg:
        return summed() == kDuration ? kDuration : arguments_[0].known() ? kFloat : Type{};
      case AggregateKind::Quantile:
      case AggregateKind::ApproxQuantile:
        read_fraction();
        [[fallthrough]];
      case AggregateKind::Stddev:
      case AggregateKind::StddevPop:
        return spread();
      case AggregateKind::Rank:
        if (arguments_[0].is(TypeKind::Duration)) arguments_[0] = ticks_as_float(arguments_[0]);
        return all_of_type(kFloat);
      case AggregateKind::Var:
      case AggregateKind::VarPop:
      case AggregateKind::Slope:
      case AggregateKind::Cov:
      case AggregateKind::Corr:
        return all_of_type(kFloat);
      case AggregateKind::Any:
      case AggregateKind::All:
        return all_of_type(kBool);
      case AggregateKind::StringAgg:
        return joined();
      default:
        blank = arguments_[0].blank;
        return settled(context_, arguments_[0]).type();
    }
  }

  Type listed() {
    const Type list = list_type(settled(context_, arguments_[0]).type());
    return arguments_[0].known() && context_.allows(list, call_.span) ? list : Type{};
  }

  Type all_of_type(Type type) {
    for (Typed& argument : arguments_) argument = coerce(context_, argument, type, what_);
    return type;
  }

  Type summed() {
    Typed& value = arguments_[0];
    if (!value.known() || value.is(TypeKind::Null) || value.is(TypeKind::Json)) {
      value = coerce(context_, value, kFloat, what_);
    } else if (!value.is_number() && !value.is(TypeKind::Duration)) {
      value = context_.wrong_type(value, what_, "a number or a duration",
                                  value.is(TypeKind::Bool) ? "count rows with `count(where c)`"
                                  : value.is(TypeKind::List)
                                      ? "`unnest` it first, or take `list_sum` of each"
                                      : "");
    }
    return value.type();
  }

  Typed ticks_as_float(const Typed& duration) {
    aggregate_.counts_ticks = true;
    return binary(context_, "/", call_.span, duration, int_literal(1, call_.span, kDuration));
  }

  Type spread() {
    in_ticks_ = summed() == kDuration;
    if (in_ticks_) arguments_[0] = ticks_as_float(arguments_[0]);
    return arguments_[0].known() ? all_of_type(kFloat) : Type{};
  }

  void read_fraction() {
    aggregate_.parameter = 0.5;
    if (arguments_.size() == 1) return;
    const Typed fraction = constant_of(context_, arguments_[1], kFloat, "a quantile's fraction");
    arguments_.pop_back();
    if (!fraction.known()) return;
    aggregate_.parameter = fraction.datum().real;
    if (!(aggregate_.parameter >= 0 && aggregate_.parameter <= 1)) {
      context_.error(Kind::BadConstant, fraction.span, "a quantile's fraction is from 0 to 1",
                     "the 95th percentile is 0.95");
    }
  }

  Type joined() {
    const Typed separator = constant_of(context_, arguments_[1], kString, "the separator");
    if (separator.known()) aggregate_.separator = separator.datum().text.view();
    arguments_ = {convert(context_, arguments_[0], kString)};
    return kString;
  }

  Context& context_;
  const syntax::Expr& call_;
  Scope& rows_;
  AggregateUse use_;
  std::string what_;
  std::vector<Typed> arguments_;
  Typed filter_;
  bool in_ticks_ = false;    // A duration was made a float, and must be made one again.
  bool is_of_list_ = false;  // The aggregate only collects the values.
  plan::Aggregate aggregate_;
};

}  // namespace

bool is_built_in_aggregate(const syntax::Expr& call) {
  const std::string& name = call.path[0].text;
  if ((name == "min" || name == "max") && !call.has_filter && call.arguments.size() > 1)
    return false;
  return std::ranges::find(kBuiltIn, name, &BuiltIn::name) != kBuiltIn.end();
}

std::vector<std::string> aggregate_names() {
  std::vector<std::string> names = stdlib_names("aggregate");
  for (const BuiltIn& entry : kBuiltIn) names.emplace_back(entry.name);
  return names;
}

Typed add_aggregate(const syntax::Expr& call, Scope& rows, std::vector<plan::Aggregate>& aggregates,
                    AggregateUse use) {
  Context& context = rows.context;
  if (aggregates.size() >= kMaxAggregates) {
    context.give_up(call.span,
                    fmt::format("a stage can have at most {} aggregates", kMaxAggregates));
  }
  Builder builder(call, rows, use);
  aggregates.push_back(builder.build());
  const Type type = aggregates.back().type;
  if (type.kind == TypeKind::Null) return {.span = call.span, .blank = builder.blank};
  const Typed value = leaf(plan::ExprKind::Aggregate, type, call.span, aggregates.size() - 1);
  return builder.finish(value, aggregates.back().kind);
}

}  // namespace flowjit::check
