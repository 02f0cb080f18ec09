#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/scalars/scalar.h"
#include "runtime/source_span.h"
#include "runtime/value.h"

namespace flowjit::plan {

// Each column is defined once, by one stage, and is read by id from there on.
using ColumnId = uint32_t;

enum class ExprKind : uint8_t {
  Literal,
  Column,  // `index`
  Call,
  // These evaluate their arguments from the left, and only as far as the result needs.
  And,       // Two or more.
  Or,        // Two or more.
  Coalesce,  // Two or more.
  If,        // Condition, then, else.
  IsNull,
  // Of the row, in row-level expressions.
  RowTime,
  Flushed,
  // In a window's, rolling's or match's results, and in a step's condition.
  Aggregate,  // `index` into the stage's aggregates.
  Previous,   // `index` into the stage's `previous`.
  Expired,    // Whether a match's result is of an attempt that has expired.
  Pane,
  FiredAt,
  FiredBy,
  // In a window's results and in a trigger's handlers. Null for a global window.
  WindowStart,
  WindowEnd,
  WindowLast,
  // In a trigger's or process's handlers. Watermark is at most a tick outside the precision's
  // times.
  Now,
  Watermark,
  Clock,
  // In any handler, by `index`.
  Argument,
  Local,
  State,
  OtherState,
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

// Typed, with conversions explicit, and with params and `fn`s substituted.
struct Expr {
  ExprKind kind = ExprKind::Literal;
  Type type;
  Span span;
  uint32_t index = 0;
  Value literal;
  std::shared_ptr<const Call> call;  // Bound.
  std::vector<ExprPtr> arguments;
};

enum class StatementKind : uint8_t {
  SetLocal,  // `index` = `value`
  SetState,  // `index` = `value`
  If,        // On `value`; null takes `otherwise`.
  For,       // `then`, with the local `index` set to each element or entry of `value`.
  Emit,      // Process::emits[`index`]
  Clear,
  SetEventTimer,
  CancelEventTimer,
  SetProcessingTimer,
  CancelProcessingTimer,
  Return,  // `fire`, `purge`, both or neither.
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  StatementKind kind = StatementKind::Return;
  Span span;
  uint32_t index = 0;
  ExprPtr value;
  Block then;
  Block otherwise;
  bool fire = false;
  bool purge = false;
};

struct Handler {
  std::vector<Type> locals;
  Block body;  // Empty if the handler is absent.
};

enum class MergeRule : uint8_t { None, Sum, Min, Max };

enum class StateKind : uint8_t {
  Value,
  Container,  // A list or map that changes in place, and is never null.
  EventTimer,
  ClockTimer,
};

struct StateVariable {
  std::string name;
  Type type;
  Value initial;
  MergeRule merge = MergeRule::None;
  StateKind kind = StateKind::Value;

  bool is_timer() const { return kind >= StateKind::EventTimer; }
};

// One use of a trigger. Constant arguments are substituted into the handlers.
struct Trigger {
  std::string name;
  std::vector<ExprPtr> arguments;  // Worked out for each row; `on_element` reads them.
  std::vector<StateVariable> state;
  Handler on_element;
  Handler on_event_time;
  Handler on_processing_time;
  Handler on_merge;
  Handler on_clear;
};

// One use of an aggregate written in Flow. Constant arguments are substituted; `on_element` reads
// the others, and `result` reads only state. Over no rows it is null, and `on_merge` runs only
// when both sides have rows.
struct UserAggregate {
  std::string name;
  std::vector<StateVariable> state;
  Handler on_element;
  bool can_merge = false;
  Handler on_merge;
  ExprPtr result;
};

enum class AggregateKind : uint8_t {
  Count,  // With no argument, or one.
  Sum,    // Of an int, float, decimal or duration.
  Avg,    // The same; a float, but a duration (rounded down) for durations.
  Min,
  Max,
  First,
  Last,
  ArgMin,  // (value, by), in the order of `compare`.
  ArgMax,
  Var,       // Of a float.
  Stddev,    // Of a float.
  Quantile,  // Of a float, at the fraction `parameter`. Also median.
  CountDistinct,
  Any,
  All,
  Cov,        // Of two floats; the sample covariance.
  Corr,       // Of two floats; null if either does not vary.
  StringAgg,  // Of a string, with `separator`.
  Collect,
  VarPop,
  StddevPop,
  Slope,       // Of two floats, the first against the second; null if that does not vary.
  Mode,        // Of ties, the least.
  MostCommon,  // A list of `parameter` values.
  Rank,        // Of the last float among all, from 1. Ties share the mean of their ranks.
  ApproxCountDistinct,
  ApproxQuantile,
  User,
};

// How the query wrote an aggregate or a `previous`, which is what snapshots know it by. Layout,
// types, params' values and the optimizer do not change it.
struct Label {
  std::string call;      // "avg(price * rate where paid)"
  std::string operands;  // "price * rate where paid"
};

// It takes a row if `filter` is absent or true, and then if no argument is null. The arguments are
// evaluated only for rows that pass the filter.
struct Aggregate {
  AggregateKind kind = AggregateKind::Count;
  Type type;
  Span span;
  std::vector<ExprPtr> arguments;
  ExprPtr filter;
  // For one that `is_of_moments`, if any argument was made a float from an exact number: what
  // each one lost. Without it, ints near 1.7e18 that differ by less than 256 would not vary.
  std::vector<ExprPtr> rounding_errors;
  double parameter = 0;
  int scale = 0;              // Of the decimals that a Quantile's floats were made from.
  bool counts_ticks = false;  // Its floats were made from durations.
  int64_t nanos_per_tick = 1;
  std::string separator;
  std::shared_ptr<const UserAggregate> user;
  std::vector<Label> labels;   // Several, if equal ones were merged.
  std::optional<size_t> step;  // In a match: the one whose rows it takes, if not all the steps'.

  // Over no values it is 0, and not null.
  bool is_count() const {
    using enum AggregateKind;
    return kind == Count || kind == CountDistinct || kind == ApproxCountDistinct;
  }
  bool is_of_moments() const {
    using enum AggregateKind;
    return kind == Var || kind == Stddev || kind == VarPop || kind == StddevPop || kind == Cov ||
           kind == Corr || kind == Slope;
  }
};

}  // namespace flowjit::plan
