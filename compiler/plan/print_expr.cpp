#include <fmt/format.h>

#include <array>

#include "compiler/plan/print.h"

namespace flowjit::plan {
namespace {

enum Level : uint8_t { kIf, kOr, kAnd, kNot, kComparison, kCoalesce, kSum, kProduct, kSign, kAtom };

Level level_of(Function function) {
  if (function <= Function::Subtract) return kSum;
  if (function <= Function::Modulo) return kProduct;
  if (function == Function::Negate) return kSign;
  if (function <= Function::GreaterEqual) return kComparison;
  return function == Function::Not ? kNot : kAtom;
}

Level level_of(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::Call:
      return level_of(expr.call->function);
    case ExprKind::If:
      return kIf;
    case ExprKind::Or:
      return kOr;
    case ExprKind::And:
      return kAnd;
    case ExprKind::IsNull:
      return kComparison;
    case ExprKind::Coalesce:
      return kCoalesce;
    default:
      return kAtom;
  }
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                  : std::string(1, c);
  }
  return result + '"';
}

std::string print_value(const Value& value, const Zone& zone) {
  if (value.is_null()) return "null";
  if (value.type() == kDuration) return print_duration(value.datum().integer, zone.precision());
  const std::string text = to_text(value.type(), value.datum(), zone);
  if (value.type() == kBytes) return "from_base64(" + quoted(text) + ")";
  return value.type() == kString || value.type() == kTime ? quoted(text) : text;
}

struct Printer {
  const Plan& plan;
  const PrintContext& context;

  std::string operand(const Expr& expr, int least) const {
    return level_of(expr) < least ? "(" + text(expr) + ")" : text(expr);
  }

  std::string list(const std::vector<ExprPtr>& items, std::string_view separator, int least) const {
    std::string result;
    for (size_t i = 0; i < items.size(); ++i)
      result += std::string(i > 0 ? separator : "") + operand(*items[i], least);
    return result;
  }

  // Nothing unless it has a syntax of its own.
  std::optional<std::string> nested(const Expr& expr) const {
    const std::vector<ExprPtr>& arguments = expr.arguments;
    switch (expr.call->function) {
      case Function::MakeList:
        return "[" + list(arguments, ", ", kIf) + "]";
      case Function::MakeStruct:
      case Function::MakeObject: {
        std::string members;
        for (size_t i = 0; i < arguments.size(); ++i) {
          members += fmt::format("{}{} = {}", i > 0 ? ", " : "", expr.type.members()[i].name,
                                 text(*arguments[i]));
        }
        return "{" + members + "}";
      }
      case Function::Member:
        return operand(*arguments[0], kAtom) + "." +
               arguments[0]->type.members()[arguments[1]->literal.datum().integer].name;
      case Function::Element:
        return operand(*arguments[0], kAtom) + "[" + text(*arguments[1]) + "]";
      default:
        return std::nullopt;
    }
  }

  std::string call(const Expr& expr) const {
    if (std::optional<std::string> written = nested(expr)) return *written;
    const Function function = expr.call->function;
    const Level level = level_of(function);
    if (level == kSign || level == kNot)
      return (level == kNot ? "not " : "-") + operand(*expr.arguments[0], level + 1);
    if (level != kAtom) {
      return operand(*expr.arguments[0], level == kComparison ? level + 1 : level) + " " +
             std::string(function_name(function)) + " " + operand(*expr.arguments[1], level + 1);
    }
    std::string name(function == Function::Host ? expr.call->host->name : function_name(function));
    std::string arguments = list(expr.arguments, ", ", kIf);
    if (function == Function::Convert) {
      name = expr.type.kind == TypeKind::Decimal ? "decimal" : type_name(expr.type);
      if (expr.type.kind == TypeKind::Decimal) arguments += ", " + std::to_string(expr.type.scale);
    }
    return name + "(" + arguments + ")";
  }

  std::string state(uint32_t index) const {
    return index < context.state.size() ? context.state[index].name : fmt::format("state{}", index);
  }

  std::string neighbour(const Previous& row) const {
    if (row.kind == Previous::Kind::Interpolated)
      return fmt::format("interpolate({})", text(*row.value));
    return fmt::format("{}({}, {})", row.kind == Previous::Kind::Next ? "next" : "previous",
                       text(*row.value), row.rows_back);
  }

  std::string indexed(const Expr& expr) const {
    const uint32_t index = expr.index;
    switch (expr.kind) {
      case ExprKind::Column:
        return index < plan.columns.size() ? plan.columns[index].name
                                           : fmt::format("column{}", index);
      case ExprKind::Aggregate:
        return index < context.aggregates.size() ? print(context.aggregates[index], plan)
                                                 : fmt::format("aggregate{}", index);
      case ExprKind::Previous:
        if (index >= context.previous.size()) return fmt::format("previous{}", index);
        return neighbour(context.previous[index]);
      case ExprKind::Argument:
        return fmt::format("argument{}", index);
      case ExprKind::Local:
        return fmt::format("local{}", index);
      case ExprKind::OtherState:
        return "other." + state(index);
      default:
        return state(index);
    }
  }

  std::string text(const Expr& expr) const {
    constexpr auto kWords =
        std::to_array<std::pair<ExprKind, const char*>>({{ExprKind::RowTime, "row_time()"},
                                                         {ExprKind::Flushed, "flushed()"},
                                                         {ExprKind::Pane, "pane()"},
                                                         {ExprKind::Expired, "expired"},
                                                         {ExprKind::FiredAt, "fired_at()"},
                                                         {ExprKind::FiredBy, "fired_by()"},
                                                         {ExprKind::WindowStart, "window_start"},
                                                         {ExprKind::WindowEnd, "window_end"},
                                                         {ExprKind::WindowLast, "window_last"},
                                                         {ExprKind::Now, "now"},
                                                         {ExprKind::Watermark, "watermark"},
                                                         {ExprKind::Clock, "clock"}});
    for (auto [kind, word] : kWords) {
      if (kind == expr.kind) return word;
    }
    switch (expr.kind) {
      case ExprKind::Literal:
        return print_value(expr.literal, plan.zone);
      case ExprKind::Call:
        return call(expr);
      case ExprKind::And:
        return list(expr.arguments, " and ", kNot);
      case ExprKind::Or:
        return list(expr.arguments, " or ", kAnd);
      case ExprKind::Coalesce:
        return list(expr.arguments, " ?? ", kSum);
      case ExprKind::If:
        return "if " + text(*expr.arguments[0]) + " then " + text(*expr.arguments[1]) + " else " +
               text(*expr.arguments[2]);
      case ExprKind::IsNull:
        return operand(*expr.arguments[0], kCoalesce) + " is null";
      default:
        return indexed(expr);
    }
  }

  std::string emitted(uint32_t index) const {
    std::string items;
    for (const auto& [column, value] : context.emits[index]) {
      items += fmt::format("{} {} = {}", items.empty() ? "" : ",", plan.columns[column].name,
                           text(*value));
    }
    return items;
  }

  // Its first line, if it has a block.
  std::string line(const Statement& statement) const {
    constexpr std::array kTimerCalls{"set_event_timer", "cancel_event_timer",
                                     "set_processing_timer", "cancel_processing_timer"};
    switch (statement.kind) {
      case StatementKind::SetLocal:
        return fmt::format("local{} = {}", statement.index, text(*statement.value));
      case StatementKind::SetState:
        return fmt::format("{} = {}", state(statement.index), text(*statement.value));
      case StatementKind::If:
        return "if " + text(*statement.value);
      case StatementKind::For:
        return fmt::format("for local{} in {}", statement.index, text(*statement.value));
      case StatementKind::Emit:
        return "emit" + emitted(statement.index);
      case StatementKind::Clear:
        return "clear";
      case StatementKind::Return:
        return statement.fire    ? (statement.purge ? "fire_and_purge" : "fire")
               : statement.purge ? "purge"
                                 : "continue";
      default:
        return fmt::format("{}({})",
                           kTimerCalls.at(static_cast<size_t>(statement.kind) -
                                          static_cast<size_t>(StatementKind::SetEventTimer)),
                           text(*statement.value));
    }
  }
};

}  // namespace

std::string print(const Expr& expr, const Plan& plan, const PrintContext& context) {
  return Printer{plan, context}.text(expr);
}

std::string print(const Aggregate& aggregate, const Plan& plan) {
  if (aggregate.step) return aggregate.labels[0].call;
  constexpr std::array kNames{"count",
                              "sum",
                              "avg",
                              "min",
                              "max",
                              "first",
                              "last",
                              "arg_min",
                              "arg_max",
                              "var",
                              "stddev",
                              "quantile",
                              "count_distinct",
                              "any",
                              "all",
                              "cov",
                              "corr",
                              "string_agg",
                              "collect",
                              "var_pop",
                              "stddev_pop",
                              "slope",
                              "mode",
                              "most_common",
                              "rank",
                              "approx_count_distinct",
                              "approx_quantile"};
  static_assert(kNames.size() == static_cast<size_t>(AggregateKind::User));
  std::string arguments = Printer{plan, {}}.list(aggregate.arguments, ", ", kIf);
  if (aggregate.kind == AggregateKind::Quantile || aggregate.parameter != 0)
    arguments += fmt::format(", {}", aggregate.parameter);
  if (aggregate.kind == AggregateKind::StringAgg) arguments += ", " + quoted(aggregate.separator);
  if (aggregate.filter)
    arguments += (arguments.empty() ? "where " : " where ") + print(*aggregate.filter, plan);
  return fmt::format(
      "{}({})",
      aggregate.user ? aggregate.user->name : kNames.at(static_cast<size_t>(aggregate.kind)),
      arguments);
}

std::string print(const Block& block, const Plan& plan, const PrintContext& context,
                  size_t indent) {
  const std::string margin(indent, ' ');
  std::string text;
  for (const Statement& statement : block) {
    text += margin + Printer{plan, context}.line(statement) + "\n";
    text += print(statement.then, plan, context, indent + 2);
    if (!statement.otherwise.empty())
      text += margin + "else\n" + print(statement.otherwise, plan, context, indent + 2);
  }
  return text;
}

std::string print_duration(int64_t ticks, Precision precision) {
  constexpr auto kUnits = std::to_array<std::pair<int64_t, const char*>>({{86'400'000'000, "d"},
                                                                          {3'600'000'000, "h"},
                                                                          {60'000'000, "m"},
                                                                          {1'000'000, "s"},
                                                                          {1000, "ms"},
                                                                          {1, "us"}});
  if (ticks == 0) return "0s";
  for (auto [micros, unit] : kUnits) {
    const int64_t size = micros * precision.microsecond();
    if (ticks % size == 0) return fmt::format("{}{}", ticks / size, unit);
  }
  return fmt::format("{}ns", ticks);
}

std::string print_period(Period period, Precision precision) {
  if (period.months == 0) return print_duration(period.ticks, precision);
  return period.months % 12 == 0 ? fmt::format("{}y", period.months / 12)
                                 : fmt::format("{}mo", period.months);
}

}  // namespace flowjit::plan
