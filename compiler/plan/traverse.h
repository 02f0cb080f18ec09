#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "compiler/plan/plan.h"

// Questions about plans, and walks over them, that passes and engines share.
namespace flowjit::plan {

ExprPtr literal_expr(Value value, Span span = {});
ExprPtr column_expr(ColumnId column, Type type, Span span = {});

// The expression and all its arguments, parents first.
void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit);
bool any_node(const Expr& expr, const std::function<bool(const Expr&)>& test);
bool contains(const Expr& expr, ExprKind kind);
// The parts of `a and (b and c)`.
void add_conjuncts(const ExprPtr& condition, std::vector<ExprPtr>& conjuncts);
// A host's function may give another value at each call.
bool calls_host(const Expr& expr);

// With `change` applied to each argument; the same pointer if it changes none.
ExprPtr map_arguments(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& change);

// Gives every node of `kind` the index that `renumber` maps its own to.
ExprPtr renumbered(const ExprPtr& expr, ExprKind kind,
                   const std::function<uint32_t(uint32_t)>& renumber);

// Reading an aggregate does not count as failing; ask the aggregate.
bool can_fail(const Expr& expr);
bool can_fail(const Block& block);
// In its arguments, its filter, its handlers or its total.
bool can_fail(const Aggregate& aggregate);

// Whether it works out times like `period_end(now, d) - tick`. In a plan that has just moved to
// nanoseconds, only `tick` can make a duration that is not whole microseconds.
bool subtracts_ticks(const Trigger& trigger);

// Equal but for spans. Float literals are equal if their bits are.
bool equal(const Expr& a, const Expr& b);
bool equal(const ExprPtr& a, const ExprPtr& b);  // Either may be absent.
bool equal(const Aggregate& a, const Aggregate& b);
size_t hash(const Expr& expr);

// Each visits whole expressions, not their arguments, and skips absent ones.
using ExprVisitor = std::function<void(const ExprPtr&)>;
using ExprChanger = std::function<void(ExprPtr&)>;
void for_each_expr(const Block& block, const ExprVisitor& visit);
// All but those of triggers' and user aggregates' bodies, which read no columns.
void for_each_expr(const Operation& operation, const ExprVisitor& visit);
void change_exprs(Operation& operation, const ExprChanger& change);

// At any depth.
bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test);
bool any_statement(const Process& process, const std::function<bool(const Statement&)>& test);
// Null if the operation is of another kind.
const KeyedLogic* keyed_logic_of(const Operation& operation);
bool has_containers(const Aggregate& aggregate);

// In keys, orders, renamings and expressions, perhaps repeatedly, and including columns that the
// stage itself defines. Columns that only pass through are not read.
std::vector<ColumnId> columns_read(const Operation& operation);
std::vector<ColumnId> columns_read(const Expr& expr);
std::vector<ColumnId> columns_defined(const Operation& operation, const Plan& plan);

// The position in Plan::stages, or its size if there is no such stage.
size_t index_of(const Plan& plan, StageId stage);
// The same for every stage at once, for use in a loop.
std::vector<size_t> positions_by_id(const Plan& plan);
// The positions of the stages that read any of its ports, once for each edge.
std::vector<size_t> readers_of(const Plan& plan, StageId stage);

}  // namespace flowjit::plan
