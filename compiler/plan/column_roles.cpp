#include "compiler/plan/column_roles.h"

#include <ranges>
#include <utility>

#include "compiler/plan/traverse.h"

namespace flowjit::plan {
namespace {

using enum Roles::Role;

constexpr unsigned kThroughAnything = Aggregated | ParsedAsTime;
// Text that holds a value shows how it was spelled, but has an order of its own.
constexpr unsigned kThroughText = kThroughAnything | Grouped | Passed;

bool is_number_literal(const Expr& expr) {
  return expr.kind == ExprKind::Literal && expr.type != kString;
}

// Walks from the outputs to the inputs, so that a column's roles are known when its definition is
// reached.
class RoleFinder {
 public:
  explicit RoleFinder(const Plan& plan) : plan_(plan), roles_(plan.columns.size()) {
    for (const Stage& stage : plan.stages | std::views::reverse) {
      std::visit([this](const auto& operation) { walk(operation); }, stage.operation);
      // Conditions and the like give no roles themselves, but may hold comparisons.
      for_each_expr(stage.operation, [this](const ExprPtr& expr) { give(expr, 0); });
    }
  }

  Roles of(ColumnId column) const { return roles_[column]; }

 private:
  void walk(const Sink& sink) { give(sink.columns, Passed); }
  void walk(const Time& time) { give(time.value, EventTime | Computed); }
  void walk(const Compute& compute) { give(compute.definitions); }
  // A scalar that is taken out is written as its type is, not as JSON.
  void walk(const Unnest& unnest) {
    const bool is_scalar = !plan_.columns[unnest.element].type.has_parts();
    roles_[unnest.list] |= roles_[unnest.element] | (is_scalar ? unsigned{Computed} : 0);
  }
  void walk(const Sort& sort) { give(sort.order); }
  void walk(const Distinct& distinct) { give(distinct.keys, Grouped); }
  void walk(const Top& top) {
    give(top.keys, Grouped);
    give(top.order);
  }
  void walk(const Join& join) {
    aggregates_ = join.aggregates;
    give(join.results);
    give(join.condition, 0);
    give(join.left_keys, Grouped);
    give(join.right_keys, Grouped);
    give(join.right_columns);
  }
  void walk(const Union& both) {
    give(both.left);
    give(both.right);
  }
  void walk(const Window& window) {
    give(window.keys, Grouped);
    aggregates_ = window.aggregates;
    give(window.results);
    for (const Trigger& trigger : window.triggers) give(trigger.on_element, trigger.arguments);
  }
  void walk(const Rolling& rolling) {
    give(rolling.keys, Grouped);
    aggregates_ = rolling.aggregates;
    previous_ = rolling.previous;
    give(rolling.results);
  }
  void walk(const Match& match) {
    give(match.keys, Grouped);
    aggregates_ = match.aggregates;
    previous_ = match.previous;
    give(match.results);
  }
  void walk(const Process& process) {
    give(process.keys, Grouped);
    locals_.assign(process.on_element.locals.size(), 0);
    walk(process.on_element.body, process);
  }
  void walk(const Block& block, const Process& process) {
    for (const Statement& statement : block | std::views::reverse) {
      walk(statement.otherwise, process);
      walk(statement.then, process);
      if (statement.kind == StatementKind::Emit) {
        give(process.emits[statement.index]);
      } else if (statement.kind == StatementKind::SetState) {
        // Its declared type says what the values are.
        give(statement.value, statement.value->type == kString ? Passed : Computed);
      } else {
        const bool sets_local = statement.kind == StatementKind::SetLocal;
        give(statement.value, sets_local ? locals_[statement.index] : 0);
      }
    }
  }
  void walk(const auto& /*operation*/) {}

  void give(const std::vector<ColumnId>& columns, unsigned roles) {
    for (const ColumnId column : columns) roles_[column] |= roles;
  }
  void give(const std::vector<SortKey>& order) {
    for (const SortKey key : order) roles_[key.column] |= Ordered;
  }
  void give(const std::vector<Renaming>& renamings) {
    for (const auto [from, to] : renamings) roles_[from] |= roles_[to];
  }
  void give(const std::vector<Definition>& definitions) {
    for (const auto& [column, value] : definitions | std::views::reverse) {
      give(value, roles_[column]);
    }
  }
  void give(const Handler& handler, std::span<const ExprPtr> arguments) {
    const auto outer = std::exchange(arguments_, arguments);
    for_each_expr(handler.body, [this](const ExprPtr& expr) { give(expr, 0); });
    arguments_ = outer;
  }

  void give(const Aggregate& aggregate, unsigned roles) {
    for (size_t i = 0; i < aggregate.arguments.size(); ++i) {
      give(aggregate.arguments[i], argument_roles(aggregate.kind, i, roles) | Aggregated);
    }
    if (aggregate.user) give(aggregate.user->on_element, aggregate.arguments);
  }

  void give(const ExprPtr& expr, unsigned roles) {
    if (!expr) return;
    switch (expr->kind) {
      case ExprKind::Column:
        roles_[expr->index] |= roles;
        return;
      case ExprKind::Aggregate:
        return give(aggregates_[expr->index], roles);
      case ExprKind::Previous:
        return give(previous_[expr->index].value,
                    previous_[expr->index].kind == Previous::Kind::Interpolated ? unsigned{Computed}
                                                                                : roles);
      case ExprKind::Local:
        if (expr->index < locals_.size()) locals_[expr->index] |= roles;
        return;
      case ExprKind::Argument:
        return give(arguments_[expr->index], roles);
      default:
        for (size_t i = 0; i < expr->arguments.size(); ++i) {
          give(expr->arguments[i], argument_roles(*expr, i, roles));
        }
    }
  }

  static unsigned argument_roles(AggregateKind kind, size_t index, unsigned roles) {
    switch (kind) {
      case AggregateKind::Min:
      case AggregateKind::Max:
        return (roles & ~Passed) | Ordered;
      case AggregateKind::First:
      case AggregateKind::Last:
      case AggregateKind::Collect:
        return roles;
      case AggregateKind::ArgMin:
      case AggregateKind::ArgMax:
        return index == 0 ? roles : unsigned{Ordered};
      case AggregateKind::CountDistinct:
      case AggregateKind::ApproxCountDistinct:
        return Grouped;
      case AggregateKind::Mode:
      case AggregateKind::MostCommon:
        return roles | Grouped;
      case AggregateKind::StringAgg:
        return roles & kThroughText;
      case AggregateKind::Count:
        return 0;
      default:
        return (roles & kThroughAnything) | Computed;
    }
  }

  static unsigned argument_roles(const Expr& expr, size_t index, unsigned roles) {
    if (expr.kind == ExprKind::Coalesce || (expr.kind == ExprKind::If && index > 0)) return roles;
    if (expr.kind != ExprKind::Call) return 0;
    switch (expr.call->function) {
      case Function::Less:
      case Function::LessEqual:
      case Function::Greater:
      case Function::GreaterEqual:
        return Ordered | (is_number_literal(*expr.arguments[1 - index]) ? unsigned{Computed} : 0);
      case Function::Equal:
      case Function::NotEqual:
        return expr.arguments[index]->type == kString ? Grouped : Computed;
      case Function::Min:
      case Function::Max:
        return (roles & ~Passed) | Ordered;
      case Function::FromEpoch:
        return Counted | Computed;
      case Function::ParseTime:
        return index == 0 ? unsigned{ParsedAsTime} : 0;
      case Function::Concat:
      case Function::Json:
        return roles & kThroughText;
      case Function::MakeList:
      case Function::MakeStruct:
      case Function::MakeObject:
      case Function::Canonical:
        return roles;
      case Function::Convert:
        if (expr.arguments[0]->type == kJson && !expr.type.is_blob()) return roles | Computed;
        if (expr.arguments[0]->type == kString) return (roles & kThroughAnything) | Computed;
        return expr.type == kString ? roles & kThroughText : roles;
      default:
        return (roles & kThroughAnything) | Computed;
    }
  }

  const Plan& plan_;
  std::vector<unsigned> roles_;
  // Of the stage or the handler being walked.
  std::span<const Aggregate> aggregates_;
  std::span<const Previous> previous_;
  std::span<const ExprPtr> arguments_;
  std::vector<unsigned> locals_;  // Only a process's `on element` heeds them.
};

}  // namespace

std::vector<std::vector<ColumnRole>> input_roles(const Plan& plan) {
  const RoleFinder finder(plan);
  std::vector<std::vector<ColumnRole>> inputs;
  for (const Input& input : plan.inputs) {
    std::vector<ColumnRole>& roles = inputs.emplace_back();
    for (const InputColumn& column : input.columns) {
      roles.push_back({plan.columns[column.column].type, finder.of(column.column)});
    }
  }
  return inputs;
}

}  // namespace flowjit::plan
