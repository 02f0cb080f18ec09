#include "compiler/optimize/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/plan/traverse.h"

namespace flowjit::optimize {
namespace {

using namespace plan;
using Columns = std::set<ColumnId>;

class Verifier {
 public:
  explicit Verifier(const Plan& plan) : plan_(plan) {}

  std::optional<std::string> run() {
    for (const Stage& stage : plan_.stages) {
      check_stage(stage);
      if (fault_) return fmt::format("stage {} {}", stage.id, *fault_);
    }
    for (const Input& input : plan_.inputs) {
      if (input.time_stage && !ports_.contains({*input.time_stage, Port::Main})) {
        return fmt::format("the time stage of input '{}' is gone", input.name);
      }
    }
    return std::nullopt;
  }

 private:
  void require(bool holds, const char* otherwise) {
    if (!holds && !fault_) fault_ = otherwise;
  }

  void check_stage(const Stage& stage) {
    const Operation& operation = stage.operation;
    const bool has_two =
        std::holds_alternative<Join>(operation) || std::holds_alternative<Union>(operation);
    const size_t wanted = std::holds_alternative<Source>(operation) ? 0 : has_two ? 2 : 1;
    require(stage.inputs.size() == wanted, "has the wrong number of inputs");
    require(!ports_.contains({stage.id, Port::Main}), "is listed twice");
    for (const Edge& edge : stage.inputs) {
      require(ports_.contains({edge.stage, edge.port}), "comes before its input");
    }
    if (fault_) return;
    const auto input = [&](size_t i) {
      return i < wanted ? ports_[{stage.inputs[i].stage, stage.inputs[i].port}] : Columns();
    };
    ports_[{stage.id, Port::Late}] = readable_ = input(0);
    ports_[{stage.id, Port::LateRight}] = right_ = input(1);
    std::visit([&](const auto& each) { this->check(each); }, operation);
    ports_[{stage.id, Port::Main}] = readable_;
  }

  void check(const Source& source) {
    for (const InputColumn& column : plan_.inputs[source.input].columns) {
      if (!column.used) continue;
      // In a part of a plan, both sides of a join may bring one column of the whole.
      if (!arriving_.insert(column.column).second) defined_.erase(column.column);
      define(column.column, plan_.columns[column.column].type);
    }
  }

  void check(const Compute& compute) { define_all(compute.definitions, 0, 0); }

  void check(const Window& window) {
    Window without_results = window;
    without_results.results.clear();
    check_reads(without_results);
    if (!window.each) readable_ = Columns(window.keys.begin(), window.keys.end());
    define_all(window.results, window.aggregates.size(), 0);
  }

  void check(const Rolling& rolling) {
    Rolling without_results = rolling;
    without_results.results.clear();
    check_reads(without_results);
    define_all(rolling.results, rolling.aggregates.size(), rolling.previous.size());
  }

  void check(const Process& process) {
    check_reads(process);
    if (!process.passes_rows) readable_ = Columns(process.keys.begin(), process.keys.end());
    for (const ColumnId column : process.columns) define(column, plan_.columns[column].type);
    for (const std::vector<Definition>& emit : process.emits) {
      for (const auto& [column, value] : emit)
        require(check_read(column, readable_) == value->type, "emits a column as another type");
    }
  }

  void check(const Match& match) {
    Match without_results = match;
    without_results.results.clear();
    for_each_expr(without_results, [&](const ExprPtr& expr) {
      check_expr(*expr, match.aggregates.size(), match.previous.size());
    });
    for (const ColumnId key : match.keys) check_read(key, readable_);
    readable_ = Columns(match.keys.begin(), match.keys.end());
    define_all(match.results, match.aggregates.size(), 0);
  }

  void check(const Unnest& unnest) {
    const Type list = check_read(unnest.list, readable_);
    require(list.kind == TypeKind::List, "unnests what is no list");
    if (!fault_) define(unnest.element, list.element());
  }

  void check(const Top& top) {
    check_reads(top);
    define(top.rank, kInt);
  }

  void check(const Join& join) {
    for (const ColumnId key : join.left_keys) check_read(key, readable_);
    for (const ColumnId key : join.right_keys) check_read(key, right_);
    for (const auto [from, to] : join.right_columns) define(to, check_read(from, right_));
    Join without_results = join;
    without_results.results.clear();
    for_each_expr(without_results, [&](const ExprPtr& expr) { check_expr(*expr, 0, 0); });
    define_all(join.results, join.aggregates.size(), 0);
  }

  void check(const Union& both) {
    const Columns left = std::exchange(readable_, {});
    for (const auto [from, to] : both.left) define(to, check_read(from, left));
    require(both.left.size() == both.right.size(), "has sides of different widths");
    for (const auto [from, to] : both.right) {
      require(check_read(from, right_) == check_read(to, readable_),
              "has sides of different types");
    }
  }

  template <typename Other>
  void check(const Other& other) {
    check_reads(other);
  }

  void check_reads(const Operation& operation) {
    for (const ColumnId column : columns_read(operation)) check_read(column, readable_);
    for_each_expr(operation, [&](const ExprPtr& expr) { check_expr(*expr, 0, 0); });
  }

  Type check_read(ColumnId column, const Columns& among) {
    require(among.contains(column), "reads a column that its rows do not have");
    return among.contains(column) ? plan_.columns[column].type : Type();
  }

  void check_expr(const Expr& expr, size_t aggregates, size_t previous) {
    for_each_node(expr, [&](const Expr& node) {
      require(node.kind != ExprKind::Aggregate || node.index < aggregates, "lacks an aggregate");
      require(node.kind != ExprKind::Previous || node.index < previous, "lacks a previous value");
      if (node.kind == ExprKind::Column) {
        require(check_read(node.index, readable_) == node.type, "reads a column as another type");
      }
      if (node.kind != ExprKind::Call) return;
      require(node.call->result == node.type &&
                  std::ranges::equal(node.call->arguments, node.arguments, {}, {}, &Expr::type),
              "has a call that is bound to other types");
    });
  }

  void define_all(const std::vector<Definition>& definitions, size_t aggregates, size_t previous) {
    for (const Definition& definition : definitions) {
      check_expr(*definition.value, aggregates, previous);
      define(definition.column, definition.value->type);
    }
  }

  void define(ColumnId column, Type type) {
    require(column < plan_.columns.size() && plan_.columns[column].type == type,
            "defines a column as another type");
    require(defined_.insert(column).second, "defines a column again");
    if (!fault_) readable_.insert(column);
  }

  const Plan& plan_;
  std::map<std::pair<StageId, Port>, Columns> ports_;
  Columns defined_;
  Columns arriving_;
  Columns readable_;
  Columns right_;
  std::optional<std::string> fault_;
};

}  // namespace

std::optional<std::string> find_fault(const Plan& plan) { return Verifier(plan).run(); }

}  // namespace flowjit::optimize
