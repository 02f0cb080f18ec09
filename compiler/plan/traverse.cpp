#include "compiler/plan/traverse.h"

#include <algorithm>
#include <bit>
#include <type_traits>

namespace flowjit::plan {
namespace {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

bool equal(const Value& a, const Value& b) {
  if (a.type() != b.type() || a.is_null() != b.is_null()) return false;
  if (a.type().is_blob() && !a.is_null()) return a.datum().text.view() == b.datum().text.view();
  if (a.type() != kFloat || a.is_null()) return compare(a.type(), a.datum(), b.datum()) == 0;
  return std::bit_cast<uint64_t>(a.datum().real) == std::bit_cast<uint64_t>(b.datum().real);
}

bool equal(const std::vector<ExprPtr>& a, const std::vector<ExprPtr>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return plan::equal(x, y); });
}

bool equal(const Block& a, const Block& b) {
  return std::ranges::equal(a, b, [](const Statement& x, const Statement& y) {
    return x.kind == y.kind && x.index == y.index && x.fire == y.fire && x.purge == y.purge &&
           plan::equal(x.value, y.value) && equal(x.then, y.then) &&
           equal(x.otherwise, y.otherwise);
  });
}

bool equal(const UserAggregate& a, const UserAggregate& b) {
  const auto start_alike = [](const StateVariable& x, const StateVariable& y) {
    return x.type == y.type && equal(x.initial, y.initial);
  };
  return a.name == b.name && std::ranges::equal(a.state, b.state, start_alike) &&
         equal(a.on_element.body, b.on_element.body) && equal(a.on_merge.body, b.on_merge.body) &&
         plan::equal(a.result, b.result);
}

static_assert(std::variant_size_v<Operation> == 17,
              "the walks below go by members' names: give them the new operation's");

template <typename AnyBlock, typename Visit>
void visit_block(AnyBlock& block, const Visit& visit) {
  for (auto& statement : block) {
    if (statement.value) visit(statement.value);
    visit_block(statement.then, visit);
    visit_block(statement.otherwise, visit);
  }
}

// For an Operation, const or not.
template <typename AnyOperation, typename Visit>
void visit_exprs(AnyOperation& operation, const Visit& visit) {
  const auto one = [&](auto& expr) {
    if (expr) visit(expr);
  };
  const auto visit_stage = [&](auto& stage) {
    if constexpr (requires { stage.value; }) one(stage.value);
    if constexpr (requires { stage.condition; }) one(stage.condition);
    if constexpr (requires { stage.asof; }) one(stage.asof.right_condition);
    if constexpr (requires { stage.gap; }) one(stage.gap);
    if constexpr (requires { stage.definitions; }) {
      for (auto& definition : stage.definitions) one(definition.value);
    }
    if constexpr (requires { stage.aggregates; }) {
      for (auto& aggregate : stage.aggregates) {
        one(aggregate.filter);
        std::ranges::for_each(aggregate.arguments, one);
        std::ranges::for_each(aggregate.rounding_errors, one);
      }
    }
    if constexpr (requires { stage.triggers; }) {
      for (auto& trigger : stage.triggers) std::ranges::for_each(trigger.arguments, one);
    }
    if constexpr (requires { stage.previous; }) {
      for (auto& previous : stage.previous) one(previous.value);
    }
    if constexpr (requires { stage.steps; }) {
      for (auto& step : stage.steps) {
        one(step.guard);
        one(step.test);
      }
    }
    if constexpr (requires { stage.emits; }) {
      visit_block(stage.on_element.body, visit);
      for (auto& handler : stage.on_timer) visit_block(handler.body, visit);
      for (auto& emit : stage.emits) {
        for (auto& definition : emit) one(definition.value);
      }
    }
    if constexpr (requires { stage.results; }) {
      for (auto& result : stage.results) one(result.value);
    }
  };
  std::visit(visit_stage, operation);
}

struct ColumnList {
  std::vector<ColumnId> ids;

  template <typename Items, typename Projection = std::identity>
  void add(const Items& items, Projection column_of = {}) {
    for (const auto& item : items) ids.push_back(std::invoke(column_of, item));
  }
};

}  // namespace

ExprPtr literal_expr(Value value, Span span) {
  const Type type = value.type();
  return std::make_shared<const Expr>(
      Expr{.kind = ExprKind::Literal, .type = type, .span = span, .literal = std::move(value)});
}

ExprPtr column_expr(ColumnId column, Type type, Span span) {
  return std::make_shared<const Expr>(
      Expr{.kind = ExprKind::Column, .type = type, .span = span, .index = column});
}

void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  visit(expr);
  for (const ExprPtr& argument : expr.arguments) for_each_node(*argument, visit);
}

bool any_node(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr.arguments, [&](const ExprPtr& argument) {
           return any_node(*argument, test);
         });
}

void add_conjuncts(const ExprPtr& condition, std::vector<ExprPtr>& conjuncts) {
  if (condition->kind != ExprKind::And) return conjuncts.push_back(condition);
  for (const ExprPtr& argument : condition->arguments) add_conjuncts(argument, conjuncts);
}

bool contains(const Expr& expr, ExprKind kind) {
  return any_node(expr, [kind](const Expr& node) { return node.kind == kind; });
}

bool calls_host(const Expr& expr) {
  return any_node(expr, [](const Expr& node) { return node.call && node.call->host; });
}

ExprPtr map_arguments(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& change) {
  std::vector<ExprPtr> arguments;
  arguments.reserve(expr->arguments.size());
  for (const ExprPtr& argument : expr->arguments) arguments.push_back(change(argument));
  if (arguments == expr->arguments) return expr;
  auto changed = std::make_shared<Expr>(*expr);
  changed->arguments = std::move(arguments);
  return changed;
}

ExprPtr renumbered(const ExprPtr& expr, ExprKind kind,
                   const std::function<uint32_t(uint32_t)>& renumber) {
  if (expr->kind != kind) {
    return map_arguments(expr,
                         [&](const ExprPtr& each) { return renumbered(each, kind, renumber); });
  }
  auto changed = std::make_shared<Expr>(*expr);
  changed->index = renumber(expr->index);
  return changed;
}

bool can_fail(const Expr& expr) {
  return any_node(expr, [](const Expr& node) { return node.call && node.call->can_fail; });
}

bool can_fail(const Block& block) {
  bool fails = false;
  for_each_expr(block, [&](const ExprPtr& expr) { fails = fails || can_fail(*expr); });
  return fails;
}

bool can_fail(const Aggregate& aggregate) {
  const auto fails = [](const ExprPtr& expr) { return expr && can_fail(*expr); };
  if (fails(aggregate.filter) || std::ranges::any_of(aggregate.arguments, fails)) return true;
  switch (aggregate.kind) {
    case AggregateKind::Sum:
      return aggregate.type != kFloat;
    case AggregateKind::Avg:
      return aggregate.arguments[0]->type.kind == TypeKind::Decimal;
    case AggregateKind::StringAgg:
    case AggregateKind::Collect:
    case AggregateKind::MostCommon:
      return true;
    case AggregateKind::User:
      return can_fail(aggregate.user->on_element.body) || can_fail(aggregate.user->on_merge.body) ||
             fails(aggregate.user->result);
    default:
      return false;
  }
}

bool equal(const Expr& a, const Expr& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind || a.type != b.type || a.index != b.index) return false;
  if (a.kind == ExprKind::Literal) return equal(a.literal, b.literal);
  if (a.call && (a.call->function != b.call->function || a.call->host != b.call->host))
    return false;
  return equal(a.arguments, b.arguments);
}

bool equal(const ExprPtr& a, const ExprPtr& b) { return a && b ? equal(*a, *b) : a == b; }

bool equal(const Aggregate& a, const Aggregate& b) {
  return a.kind == b.kind && a.type == b.type && a.parameter == b.parameter && a.step == b.step &&
         a.separator == b.separator && equal(a.filter, b.filter) &&
         equal(a.arguments, b.arguments) && (a.user == b.user || equal(*a.user, *b.user));
}

size_t hash(const Expr& expr) {
  size_t mixed = static_cast<size_t>(expr.kind) | size_t{expr.index} << 8;
  if (expr.call) mixed ^= static_cast<size_t>(expr.call->function) << 8;
  if (expr.kind == ExprKind::Literal) {
    mixed ^= std::hash<std::string>()(to_text(expr.type, expr.literal.datum(), Zone()));
  }
  for (const ExprPtr& argument : expr.arguments) mixed = mixed * 1'000'003 + hash(*argument);
  return mixed;
}

void for_each_expr(const Block& block, const ExprVisitor& visit) { visit_block(block, visit); }

bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    return test(statement) || any_statement(statement.then, test) ||
           any_statement(statement.otherwise, test);
  });
}

bool any_statement(const Process& process, const std::function<bool(const Statement&)>& test) {
  return any_statement(process.on_element.body, test) ||
         std::ranges::any_of(process.on_timer,
                             [&](const Handler& each) { return any_statement(each.body, test); });
}

const KeyedLogic* keyed_logic_of(const Operation& operation) {
  if (const auto* process = std::get_if<Process>(&operation)) return process;
  return std::get_if<Match>(&operation);
}

bool has_containers(const Aggregate& aggregate) {
  return aggregate.user &&
         std::ranges::count(aggregate.user->state, StateKind::Container, &StateVariable::kind) != 0;
}

void for_each_expr(const Operation& operation, const ExprVisitor& visit) {
  visit_exprs(operation, visit);
}

void change_exprs(Operation& operation, const ExprChanger& change) {
  visit_exprs(operation, change);
}

std::vector<ColumnId> columns_read(const Expr& expr) {
  std::vector<ColumnId> read;
  for_each_node(expr, [&](const Expr& node) {
    if (node.kind == ExprKind::Column) read.push_back(node.index);
  });
  return read;
}

std::vector<ColumnId> columns_read(const Operation& operation) {
  ColumnList read;
  for_each_expr(operation, [&](const ExprPtr& expr) { read.add(columns_read(*expr)); });
  const auto add_keys_and_order = [&](const auto& stage) {
    if constexpr (requires { stage.keys; }) read.add(stage.keys);
    if constexpr (requires { stage.order; }) read.add(stage.order, &SortKey::column);
  };
  const Overloaded add{
      [&](const Top& top) {
        add_keys_and_order(top);
        if (!top.window) return;
        read.add(top.window->keys);
        read.ids.insert(read.ids.end(), {top.window->start, top.window->end});
        if (top.window->pane) read.ids.push_back(*top.window->pane);
      },
      [&](const Join& join) {
        read.add(join.left_keys);
        read.add(join.right_keys);
        read.add(join.right_columns, &Renaming::from);
      },
      [&](const Union& both) {
        read.add(both.left, &Renaming::from);
        read.add(both.right, &Renaming::from);
      },
      [&](const Unnest& unnest) { read.ids.push_back(unnest.list); },
      [&](const Sink& sink) { read.add(sink.columns); },
      add_keys_and_order,
  };
  std::visit(add, operation);
  return read.ids;
}

std::vector<ColumnId> columns_defined(const Operation& operation, const Plan& plan) {
  ColumnList defined;
  const Overloaded add{
      [&](const Source& source) {
        defined.add(plan.inputs[source.input].columns, &InputColumn::column);
      },
      [&](const Compute& compute) { defined.add(compute.definitions, &Definition::column); },
      [&](const Window& window) { defined.add(window.results, &Definition::column); },
      [&](const Rolling& rolling) { defined.add(rolling.results, &Definition::column); },
      [&](const Process& process) { defined.add(process.columns); },
      [&](const Match& match) { defined.add(match.results, &Definition::column); },
      [&](const Unnest& unnest) { defined.ids.push_back(unnest.element); },
      [&](const Top& top) { defined.ids.push_back(top.rank); },
      [&](const Join& join) {
        defined.add(join.right_columns, &Renaming::to);
        defined.add(join.results, &Definition::column);
      },
      [&](const Union& both) { defined.add(both.left, &Renaming::to); },
      [](const auto&) {},
  };
  std::visit(add, operation);
  return defined.ids;
}

size_t index_of(const Plan& plan, StageId stage) {
  return std::ranges::find(plan.stages, stage, &Stage::id) - plan.stages.begin();
}

std::vector<size_t> positions_by_id(const Plan& plan) {
  std::vector<size_t> positions;
  for (size_t position = 0; position < plan.stages.size(); ++position) {
    const StageId id = plan.stages[position].id;
    if (id >= positions.size()) positions.resize(id + 1, plan.stages.size());
    positions[id] = position;
  }
  return positions;
}

std::vector<size_t> readers_of(const Plan& plan, StageId stage) {
  std::vector<size_t> readers;
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    for (const Edge& input : plan.stages[i].inputs) {
      if (input.stage == stage) readers.push_back(i);
    }
  }
  return readers;
}

bool subtracts_ticks(const Trigger& trigger) {
  bool found = false;
  const auto look = [&](const ExprPtr& expr) {
    found |= any_node(*expr, [](const Expr& node) {
      return node.literal.type() == kDuration && node.literal.datum().integer % 1000 != 0;
    });
  };
  for_each_expr(trigger.on_element.body, look);
  for_each_expr(trigger.on_event_time.body, look);
  return found;
}

}  // namespace flowjit::plan
