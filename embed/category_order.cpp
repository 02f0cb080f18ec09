#include "embed/category_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

namespace flowjit::embed {
namespace {

using namespace plan;

// The ordered columns of which an expression may give a value as it is.
using ValuesOf = std::set<ColumnId>;

// Gives a value's place among the categories.
class CategoryRank {
 public:
  CategoryRank(std::string column, std::vector<Value> values)
      : column_(std::move(column)), values_(std::move(values)), sorted_(values_.size()) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::sort(sorted_,
                      [&](size_t a, size_t b) { return order(a, values_[b].datum()) < 0; });
  }

  bool operator()(Scratch& scratch, const Zone& zone, std::span<const Datum> arguments,
                  Datum& result) const {
    const Datum& value = arguments[0];
    const auto found =
        std::ranges::partition_point(sorted_, [&](size_t at) { return order(at, value) < 0; });
    if (found != sorted_.end() && order(*found, value) == 0) {
      result = Datum::of_int(static_cast<int64_t>(*found));
      return true;
    }
    scratch.failure = fmt::format("\"{}\" is not one of the ordered categories of `{}`",
                                  to_text(values_[0].type(), value, zone), column_);
    return false;
  }

 private:
  int order(size_t at, const Datum& value) const {
    return compare(values_[at].type(), values_[at].datum(), value);
  }

  std::string column_;
  std::vector<Value> values_;
  std::vector<size_t> sorted_;
};

bool same_values(const std::vector<Value>& a, const std::vector<Value>& b) {
  return std::ranges::equal(a, b, [](const Value& x, const Value& y) {
    return x.type() == y.type() && compare(x.type(), x.datum(), y.datum()) == 0;
  });
}

using Emits = std::vector<std::vector<Definition>>;

class CategoryOrderer {
 public:
  CategoryOrderer(Plan& plan, const Categories& categories) : plan_(plan), categories_(categories) {
    for (const auto& [column, values] : categories) values_[{ExprKind::Column, column}] = {column};
  }

  void run() {
    for (size_t position = 0; position < plan_.stages.size(); ++position) {
      span_ = plan_.stages[position].span;
      std::visit([&](auto& each) { this->order_stage(each); }, plan_.stages[position].operation);
      if (ranks_.empty()) continue;
      optimize::insert_stage(plan_, position++, 0, Compute{std::exchange(ranks_, {})}, span_);
    }
  }

 private:
  template <typename Kind>
  void order_stage(Kind& stage) {
    if constexpr (requires { stage.right_columns; }) rename(stage.right_columns);
    if constexpr (std::is_same_v<Kind, Union>) {
      rename(stage.left);
      rename(stage.right);
    }
    if constexpr (requires { stage.value; }) rewrite(stage.value);
    if constexpr (requires { stage.condition; }) rewrite(stage.condition);
    if constexpr (requires { stage.gap; }) rewrite(stage.gap);
    if constexpr (requires { stage.definitions; }) define(stage.definitions);
    if constexpr (requires { stage.triggers; }) {
      for (Trigger& trigger : stage.triggers) order_trigger(trigger);
    }
    if constexpr (requires { stage.previous; }) {
      for (uint32_t at = 0; at < stage.previous.size(); ++at) {
        values_[{ExprKind::Previous, at}] = rewrite(stage.previous[at].value);
      }
    }
    if constexpr (requires { stage.aggregates; }) {
      for (uint32_t at = 0; at < stage.aggregates.size(); ++at) {
        values_[{ExprKind::Aggregate, at}] = order_aggregate(stage.aggregates[at]);
      }
      if constexpr (requires { stage.steps; }) {
        for (PatternStep& step : stage.steps) {
          rewrite(step.guard);
          rewrite(step.test);
        }
      }
      define(stage.results);
    }
    if constexpr (std::is_same_v<Kind, Process>) order_process(stage);
    if constexpr (requires { stage.order; }) {
      for (SortKey& key : stage.order) order_key(key);
    }
  }

  void rename(const std::vector<Renaming>& renamings) {
    for (const auto [from, to] : renamings) {
      values_[{ExprKind::Column, to}].merge(ValuesOf(values_[{ExprKind::Column, from}]));
    }
  }

  void define(std::vector<Definition>& definitions) {
    for (auto& [column, value] : definitions) values_[{ExprKind::Column, column}] = rewrite(value);
  }

  void order_key(SortKey& key) {
    const auto rank = rank_of(values_[{ExprKind::Column, key.column}], span_);
    if (!rank) return;
    const ExprPtr value = column_expr(key.column, plan_.columns[key.column].type, span_);
    key.column = static_cast<ColumnId>(plan_.columns.size());
    plan_.columns.push_back({"by", kInt});
    ranks_.push_back({key.column, ranked(rank, value)});
  }

  ValuesOf order_aggregate(Aggregate& aggregate) {
    using enum AggregateKind;
    rewrite(aggregate.filter);
    std::vector<ValuesOf> arguments = rewrite_all(aggregate.arguments);
    const AggregateKind kind = aggregate.kind;
    if (kind == User) return order_own_aggregate(aggregate, arguments);
    if (kind == First || kind == Last) return arguments[0];
    if (kind != Min && kind != Max && kind != ArgMin && kind != ArgMax) return {};
    if (const auto rank = rank_of(arguments.back(), aggregate.span)) {
      aggregate.arguments = {aggregate.arguments[0], ranked(rank, aggregate.arguments.back())};
      aggregate.kind = kind == Min || kind == ArgMin ? ArgMin : ArgMax;
    }
    return arguments[0];
  }

  ValuesOf order_own_aggregate(Aggregate& aggregate, const std::vector<ValuesOf>& arguments) {
    auto own = std::make_shared<UserAggregate>(*aggregate.user);
    order_handlers(std::array{&own->on_element, &own->on_merge}, arguments);
    ValuesOf result = rewrite(own->result);
    aggregate.user = std::move(own);
    return result;
  }

  void order_trigger(Trigger& trigger) {
    order_handlers(std::array{&trigger.on_element, &trigger.on_event_time,
                              &trigger.on_processing_time, &trigger.on_merge, &trigger.on_clear},
                   rewrite_all(trigger.arguments));
  }

  void order_process(Process& process) {
    std::vector<Handler*> handlers{&process.on_element};
    for (Handler& handler : process.on_timer) handlers.push_back(&handler);
    order_handlers(handlers, {}, &process.emits);
  }

  // State may be compared before the statement that sets it, so trial runs find what it holds.
  void order_handlers(std::span<Handler* const> handlers, const std::vector<ValuesOf>& arguments,
                      Emits* emits = nullptr) {
    forget(ExprKind::State);
    for (uint32_t at = 0; at < arguments.size(); ++at) {
      values_[{ExprKind::Argument, at}] = arguments[at];
    }
    for (bool is_trial = true;; is_trial = std::exchange(state_grew_, false)) {
      Emits ordered = emits != nullptr ? *emits : Emits();
      for (Handler* handler : handlers) {
        forget(ExprKind::Local);
        Block body = handler->body;
        order_block(body, ordered);
        if (!is_trial) handler->body = std::move(body);
      }
      if (is_trial) continue;
      if (emits != nullptr) *emits = std::move(ordered);
      return;
    }
  }

  void order_block(Block& block, Emits& emits) {
    for (Statement& statement : block) {
      if (statement.kind == StatementKind::Emit) {
        for (auto& [column, value] : emits[statement.index])
          values_[{ExprKind::Column, column}].merge(rewrite(value));
      }
      ValuesOf value = rewrite(statement.value);
      const bool sets_state = statement.kind == StatementKind::SetState;
      if (sets_state || statement.kind == StatementKind::SetLocal) {
        ValuesOf& held = values_[{sets_state ? ExprKind::State : ExprKind::Local, statement.index}];
        state_grew_ |= sets_state && !std::ranges::includes(held, value);
        held.merge(value);
      }
      order_block(statement.then, emits);
      order_block(statement.otherwise, emits);
    }
  }

  void forget(ExprKind kind) {
    values_.erase(values_.lower_bound({kind, 0}), values_.upper_bound({kind, UINT32_MAX}));
  }

  std::vector<ValuesOf> rewrite_all(std::vector<ExprPtr>& exprs) {
    std::vector<ValuesOf> values;
    values.reserve(exprs.size());
    for (ExprPtr& expr : exprs) values.push_back(rewrite(expr));
    return values;
  }

  ValuesOf rewrite(ExprPtr& expr) {
    if (!expr) return {};
    if (expr->arguments.empty()) {
      const ExprKind kind = expr->kind == ExprKind::OtherState ? ExprKind::State : expr->kind;
      return values_[{kind, expr->index}];
    }
    ValuesOf values;
    expr = map_arguments(expr, [&](ExprPtr argument) {
      ValuesOf given = rewrite(argument);
      if (argument->type != kBool || expr->kind != ExprKind::If) values.merge(given);
      return argument;
    });
    if (expr->kind == ExprKind::If || expr->kind == ExprKind::Coalesce) return values;
    if (expr->kind != ExprKind::Call) return {};
    const Function function = expr->call->function;
    const bool picks = function == Function::Min || function == Function::Max;
    if (!picks && (function < Function::Less || function > Function::GreaterEqual)) return {};
    if (const auto rank = rank_of(values, expr->span)) {
      const std::vector<ExprPtr>& pair = expr->arguments;
      expr = picks ? pick(*expr, rank)
                   : bound_call(function, kBool, expr->span,
                                {ranked(rank, pair[0]), ranked(rank, pair[1])});
    }
    return picks ? values : ValuesOf();
  }

  using Rank = std::shared_ptr<const HostFunction>;

  // Null if the values have their type's order.
  Rank rank_of(const ValuesOf& values, Span span) {
    if (values.empty()) return nullptr;
    const Column& column = plan_.columns[*values.begin()];
    const std::vector<Value>& order = categories_.at(*values.begin());
    for (const ColumnId other : values) {
      if (same_values(order, categories_.at(other))) continue;
      throw Diagnostic{DiagnosticKind::TypeMismatch, Severity::Error, span,
                       fmt::format("`{}` and `{}` have different ordered categories", column.name,
                                   plan_.columns[other].name),
                       "give them the same ones in the data"};
    }
    Rank& rank = functions_[*values.begin()];
    if (!rank) {
      rank = std::make_shared<HostFunction>(
          HostFunction{"category", {column.type}, kInt, CategoryRank(column.name, order)});
    }
    return rank;
  }

  ExprPtr bound_call(Function function, Type type, Span span, std::vector<ExprPtr> arguments,
                     Rank host = nullptr) const {
    Call call{.function = function, .result = type, .zone = plan_.zone, .host = std::move(host)};
    for (const ExprPtr& argument : arguments) call.arguments.push_back(argument->type);
    flowjit::bind(call, {});
    return std::make_shared<Expr>(Expr{.kind = ExprKind::Call,
                                       .type = type,
                                       .span = span,
                                       .call = std::make_shared<Call>(std::move(call)),
                                       .arguments = std::move(arguments)});
  }

  ExprPtr ranked(const Rank& rank, const ExprPtr& value) const {
    if (value->kind != ExprKind::Literal || value->literal.is_null()) {
      return bound_call(Function::Host, kInt, value->span, {value}, rank);
    }
    Scratch scratch;
    Datum place;
    if (!rank->call(scratch, plan_.zone, std::array{value->literal.datum()}, place)) {
      throw Diagnostic{DiagnosticKind::BadConstant, Severity::Error, value->span, scratch.failure};
    }
    return literal_expr(Value(kInt, place), value->span);
  }

  ExprPtr pick(const Expr& expr, const Rank& rank) const {
    const bool is_min = expr.call->function == Function::Min;
    const auto choose = [rank, is_min](Scratch& scratch, const Zone& zone,
                                       std::span<const Datum> pair, Datum& result) {
      Datum first;
      Datum second;
      if (!rank->call(scratch, zone, pair.first(1), first) ||
          !rank->call(scratch, zone, pair.last(1), second)) {
        return false;
      }
      result = pair[(first.integer < second.integer) == is_min ? 0 : 1];
      return true;
    };
    return bound_call(Function::Host, expr.type, expr.span, expr.arguments,
                      std::make_shared<HostFunction>(HostFunction{
                          is_min ? "min" : "max", {expr.type, expr.type}, expr.type, choose}));
  }

  Plan& plan_;
  const Categories& categories_;
  std::map<std::pair<ExprKind, uint32_t>, ValuesOf> values_;  // Of leaves, by kind and index.
  std::map<ColumnId, Rank> functions_;
  Span span_;                      // Of the stage in hand,
  std::vector<Definition> ranks_;  // and the sort keys that it needs.
  bool state_grew_ = false;
};

}  // namespace

void order_categories(Plan& plan, const Categories& categories) {
  if (!categories.empty()) CategoryOrderer(plan, categories).run();
}

}  // namespace flowjit::embed
