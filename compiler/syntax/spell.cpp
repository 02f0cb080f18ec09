#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <span>

#include "compiler/syntax/tree.h"

namespace flowjit::syntax {
namespace {

std::string spelled_operand(const Expr& expr) {
  return expr.kind > ExprKind::Call ? "(" + spelled(expr) + ")" : spelled(expr);
}

std::string spelled_list(std::span<const Expr> items, std::string_view separator) {
  std::vector<std::string> texts;
  for (const Expr& item : items) {
    texts.push_back(separator == ", " ? spelled(item) : spelled_operand(item));
  }
  return fmt::to_string(fmt::join(texts, separator));
}

std::string spelled_duration(WrittenDuration duration) {
  if (duration.months != 0) return fmt::format("{}mo", duration.months);
  constexpr std::array kUnits{"ns", "us", "ms", "s", "m", "h", "d"};
  constexpr std::array kSteps{1000, 1000, 1000, 60, 60, 24};
  size_t unit = 0;
  while (unit < kSteps.size() && duration.nanos % kSteps[unit] == 0)
    duration.nanos /= kSteps[unit++];
  return fmt::format("{}{}", duration.nanos, kUnits[unit]);
}

}  // namespace

std::string spelled_arguments(const Expr& call, size_t count) {
  const std::span<const Expr> given(call.arguments.data(), call.arguments.size() - call.has_filter);
  std::string text = spelled_list(given.first(std::min(count, given.size())), ", ");
  if (call.has_filter)
    text += (text.empty() ? "where " : " where ") + spelled(call.arguments.back());
  return text;
}

std::string spelled(const Expr& expr) {
  const std::span<const Expr> parts = expr.arguments;
  switch (expr.kind) {
    case ExprKind::Null:
      return "null";
    case ExprKind::Bool:
    case ExprKind::Int:
    case ExprKind::Float:
      return expr.text;
    case ExprKind::String:
      return '"' + expr.text + '"';
    case ExprKind::Duration:
      return spelled_duration(expr.duration);
    case ExprKind::Format:
      return "f(" + spelled_list(parts, ", ") + ")";
    case ExprKind::Path:
      return dotted(expr.path);
    case ExprKind::List:
      return "[" + spelled_list(parts, ", ") + "]";
    case ExprKind::Struct: {
      std::vector<std::string> members;
      for (const Expr& part : parts) {
        members.push_back((part.label.text.empty() ? "" : part.label.text + " = ") + spelled(part));
      }
      return fmt::format("{{{}}}", fmt::join(members, ", "));
    }
    case ExprKind::Index:
      return spelled_operand(parts[0]) + "[" + spelled(parts[1]) + "]";
    case ExprKind::Member:
      return spelled_operand(parts[0]) + "." + expr.path[0].text;
    case ExprKind::Call:
      return expr.path[0].text + "(" + spelled_arguments(expr, parts.size()) + ")";
    case ExprKind::Negate:
      return "-" + spelled_operand(parts[0]);
    case ExprKind::Not:
      return "not " + spelled_operand(parts[0]);
    case ExprKind::Binary:
      return spelled_list(parts, " " + expr.text + " ");
    case ExprKind::And:
      return spelled_list(parts, " and ");
    case ExprKind::Or:
      return spelled_list(parts, " or ");
    case ExprKind::Coalesce:
      return spelled_list(parts, " ?? ");
    case ExprKind::IsNull:
      return spelled_operand(parts[0]) + " is null";
    case ExprKind::In:
      return spelled_operand(parts[0]) + " in (" + spelled_list(parts.subspan(1), ", ") + ")";
    case ExprKind::If:
      break;
  }
  return fmt::format("if {} then {} else {}", spelled(parts[0]), spelled(parts[1]),
                     spelled(parts[2]));
}

}  // namespace flowjit::syntax
