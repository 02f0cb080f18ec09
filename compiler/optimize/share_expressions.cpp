#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

// Works out a repeated expression once for each row. It looks only along a run of filters and
// computes, and the stage after it: to carry a column further, stages would have to store it.
namespace flowjit::optimize {
namespace {

using namespace plan;

struct ByStructure {
  size_t operator()(const ExprPtr& expr) const { return hash(*expr); }
  bool operator()(const ExprPtr& a, const ExprPtr& b) const { return equal(a, b); }
};

template <typename T>
using ExprMap = std::unordered_map<ExprPtr, T, ByStructure, ByStructure>;

bool is_stateless(const Stage& stage) { return is<Filter>(stage) || is<Compute>(stage); }
bool is_shareable(const Expr& expr) { return !expr.arguments.empty() && !calls_host(expr); }

bool is_conditional(const Expr& parent, size_t argument) {
  return argument > 0 && parent.kind != ExprKind::Call;
}

// Those that the stage works out from an incoming row, and whether it does so for every row.
void for_each_row_expr(Stage& stage, const std::function<void(ExprPtr&, bool)>& visit) {
  if (is_stateless(stage) || is<Time>(stage)) {
    return change_exprs(stage.operation, [&](ExprPtr& expr) { visit(expr, true); });
  }
  if (is<Join>(stage)) return;  // Its aggregates read the other side.
  with_aggregates(stage, [&](auto& operation) {
    for (Aggregate& aggregate : operation.aggregates) {
      if (aggregate.filter) visit(aggregate.filter, true);
      for (ExprPtr& argument : aggregate.arguments) visit(argument, !aggregate.filter);
      for (ExprPtr& error : aggregate.rounding_errors) visit(error, !aggregate.filter);
    }
  });
  if (auto* window = std::get_if<Window>(&stage.operation)) {
    if (window->gap) visit(window->gap, true);
    for (Trigger& trigger : window->triggers) {
      for (ExprPtr& argument : trigger.arguments) visit(argument, true);
    }
  }
}

// The parts of a repeat are not counted again, since they go with it.
void count(const ExprPtr& expr, ExprMap<int>& uses) {
  if (is_shareable(*expr) && ++uses[expr] > 1) return;
  for (const ExprPtr& argument : expr->arguments) count(argument, uses);
}

// Rewrites one stage.
class Sharer {
 public:
  Sharer(Plan& plan, const ExprMap<int>& uses, ExprMap<ColumnId>& known)
      : plan_(plan), uses_(uses), known_(known) {}

  bool changed() const { return changed_; }

  void share_in(Compute& compute) {
    for (const Definition& definition : compute.definitions) {
      may_fail_early_ = true;
      const ExprPtr value = reuse(definition.value, true, definition.column);
      definitions_.push_back({definition.column, value});
    }
    compute.definitions = std::move(definitions_);
  }

  // Returns what must be defined before the stage.
  std::vector<Definition> share_in(Stage& stage) {
    // Other stages may skip their expressions for a late row, or report failures in their own way.
    may_fail_early_ = is<Filter>(stage);
    for_each_row_expr(stage, [&](ExprPtr& expr, bool always) { expr = reuse(expr, always); });
    return std::move(definitions_);
  }

 private:
  // `always`: every row evaluates `expr`. `home`: a column that it is about to define.
  ExprPtr reuse(const ExprPtr& expr, bool always, std::optional<ColumnId> home = std::nullopt) {
    if (!is_shareable(*expr)) return reuse_in_arguments(expr, always);
    if (const auto found = known_.find(expr); found != known_.end()) {
      changed_ = true;
      return column_expr(found->second, expr->type, expr->span);
    }
    const bool may_move = always && (may_fail_early_ || !can_fail(*expr));
    const bool could_fail_early = may_fail_early_;
    ExprPtr value = reuse_in_arguments(expr, always);
    if (home) known_.emplace(expr, *home);
    if (home || !may_move || uses_.at(expr) < 2) return value;
    may_fail_early_ = could_fail_early;
    return define(expr, std::move(value));
  }

  ExprPtr reuse_in_arguments(const ExprPtr& expr, bool always) {
    size_t next = 0;
    ExprPtr value = map_arguments(expr, [&](const ExprPtr& argument) {
      const bool conditional = is_conditional(*expr, next++);
      return reuse(argument, always && !conditional);
    });
    if (expr->call && expr->call->can_fail) may_fail_early_ = false;
    return value;
  }

  ExprPtr define(const ExprPtr& expr, ExprPtr value) {
    const auto column = static_cast<ColumnId>(plan_.columns.size());
    plan_.columns.push_back({fmt::format("shared_{}", column), expr->type});
    definitions_.push_back({column, std::move(value)});
    known_.emplace(expr, column);
    changed_ = true;
    return column_expr(column, expr->type, expr->span);
  }

  Plan& plan_;
  const ExprMap<int>& uses_;
  ExprMap<ColumnId>& known_;
  std::vector<Definition> definitions_;
  // Nothing before this point of the expression can fail, so moving a part that can to its front
  // leaves a bad row's cause as it is.
  bool may_fail_early_ = false;
  bool changed_ = false;
};

// A tree of stages that starts at one which is not fed by a filter or compute.
struct Runs {
  std::map<StageId, StageId> start_of;
  std::map<StageId, ExprMap<int>> uses;  // By start.
};

Runs find_runs(Plan& plan) {
  Runs runs;
  const std::vector<size_t> positions = positions_by_id(plan);
  for (Stage& stage : plan.stages) {
    const bool continues =
        stage.inputs.size() == 1 && is_stateless(plan.stages[positions[stage.inputs[0].stage]]);
    const StageId start = continues ? runs.start_of[stage.inputs[0].stage] : stage.id;
    runs.start_of[stage.id] = start;
    for_each_row_expr(stage, [&](ExprPtr& expr, bool) { count(expr, runs.uses[start]); });
  }
  return runs;
}

}  // namespace

bool share_expressions(Plan& plan) {
  Runs runs = find_runs(plan);
  std::map<StageId, ExprMap<ColumnId>> known_after;
  bool changed = false;
  for (size_t position = 0; position < plan.stages.size(); ++position) {
    Stage& stage = plan.stages[position];
    const StageId start = runs.start_of[stage.id];
    ExprMap<ColumnId>& known = known_after[stage.id];
    if (start != stage.id) {
      ExprMap<ColumnId>& before = known_after[stage.inputs[0].stage];
      known = private_input(plan, position) ? std::move(before) : before;
    }
    Sharer sharer(plan, runs.uses[start], known);
    if (auto* compute = std::get_if<Compute>(&stage.operation)) {
      sharer.share_in(*compute);
    } else if (auto shared = sharer.share_in(stage); !shared.empty()) {
      insert_stage(plan, position++, 0, Compute{std::move(shared)}, stage.span);
    }
    changed = changed || sharer.changed();
  }
  return changed;
}

}  // namespace flowjit::optimize
