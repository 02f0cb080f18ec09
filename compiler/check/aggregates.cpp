#include "compiler/check/aggregates.h"

#include <algorithm>
#include <array>

#include "compiler/check/handlers.h"
#include "compiler/check/nested.h"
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
});

class Builder {
 public:
  Builder(const syntax::Expr& call, Scope& rows)
      : context_(rows.context),
        call_(call),
        rows_(rows),
        what_(fmt::format("what `{}` takes", call.path[0].text)) {}

  // The type stays Null if it is unknown.
  plan::Aggregate build() {
    aggregate_.span = call_.span;
    if (const auto* declared = find_function(context_, call_.path[0])) {
      std::vector<Typed> arguments = check_arguments(call_, *declared, rows_);
      if (declared->name.span.file == kStdlibFile && declared->name.text == "ewma")
        check_alpha(arguments[1]);
      instantiate_aggregate(context_, *declared, std::move(arguments), aggregate_);
    } else {
      built_in(*std::ranges::find(kBuiltIn, call_.path[0].text, &BuiltIn::name));
    }
    if (call_.has_filter)
      aggregate_.filter =
          coerce(context_, check(call_.arguments.back(), rows_), kBool, "a filter").expr;
    aggregate_.counts_ticks = in_ticks;
    const size_t operands = aggregate_.user ? call_.arguments.size() : aggregate_.arguments.size();
    aggregate_.labels = {{spelled(call_), spelled_arguments(call_, operands)}};
    return std::move(aggregate_);
  }

  bool in_ticks = false;  // A duration was made a float, and must be made one again.
  Type* blank = nullptr;

 private:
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
                         (in_ticks || expr->call->function == Function::Convert);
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
    for (size_t i = 0; i + (call_.has_filter ? 1 : 0) < call_.arguments.size(); ++i) {
      arguments_.push_back(check(call_.arguments[i], rows_));
    }
    aggregate_.type = result_type();
    if (entry.kind == AggregateKind::Quantile) {
      aggregate_.scale = exact_source(arguments_[0]).type().scale;
    } else if (entry.kind == AggregateKind::Var || entry.kind == AggregateKind::Stddev ||
               entry.kind == AggregateKind::Cov || entry.kind == AggregateKind::Corr) {
      note_rounding();
    }
    for (const Typed& argument : arguments_)
      aggregate_.arguments.push_back(settled(context_, argument).expr);
  }

  Type result_type() {
    switch (aggregate_.kind) {
      case AggregateKind::Count:
        return kInt;
      case AggregateKind::CountDistinct:
        arguments_[0] = as_key(context_, arguments_[0]);
        return kInt;
      case AggregateKind::Collect: {
        const Type list = list_type(settled(context_, arguments_[0]).type());
        return arguments_[0].known() && context_.allows(list, call_.span) ? list : Type{};
      }
      case AggregateKind::Sum:
        return summed();
      case AggregateKind::Avg:
        return summed() == kDuration ? kDuration : arguments_[0].known() ? kFloat : Type{};
      case AggregateKind::Quantile:
        read_fraction();
        [[fallthrough]];
      case AggregateKind::Stddev:
        return spread();
      case AggregateKind::Var:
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

  Type spread() {
    in_ticks = summed() == kDuration;
    if (in_ticks) {
      arguments_[0] =
          binary(context_, "/", call_.span, arguments_[0], int_literal(1, call_.span, kDuration));
    }
    return arguments_[0].known() ? all_of_type(kFloat) : Type{};
  }

  void read_fraction() {
    aggregate_.fraction = 0.5;
    if (arguments_.size() == 1) return;
    const Typed fraction = constant_of(context_, arguments_[1], kFloat, "a quantile's fraction");
    arguments_.pop_back();
    if (!fraction.known()) return;
    aggregate_.fraction = fraction.datum().real;
    if (!(aggregate_.fraction >= 0 && aggregate_.fraction <= 1)) {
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
  std::string what_;
  std::vector<Typed> arguments_;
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

Typed add_aggregate(const syntax::Expr& call, Scope& rows,
                    std::vector<plan::Aggregate>& aggregates) {
  Context& context = rows.context;
  if (aggregates.size() >= kMaxAggregates) {
    context.give_up(call.span,
                    fmt::format("a stage can have at most {} aggregates", kMaxAggregates));
  }
  Builder builder(call, rows);
  aggregates.push_back(builder.build());
  const Type type = aggregates.back().type;
  if (type.kind == TypeKind::Null) return {.span = call.span, .blank = builder.blank};
  const Typed value = leaf(plan::ExprKind::Aggregate, type, call.span, aggregates.size() - 1);
  return builder.in_ticks
             ? binary(context, "*", call.span, int_literal(1, call.span, kDuration), value)
             : value;
}

}  // namespace flowjit::check
