#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/calendar.h"
#include "compiler/plan/expr.h"
#include "runtime/engine.h"
#include "runtime/snapshot/heading.h"

// The typed logical plan: what the checker makes, the optimizer rewrites and both engines run.
//
// A row is a set of columns by id, with a time, a `flushed` mark and an origin. A column stays
// readable until a window or a union ends it, so `select` and `key by` need no stage of their own.
// A stage gives each row, and each watermark, to its readers in the order of `Plan::stages`.
namespace flowjit::plan {

inline constexpr size_t kMaxKeys = 32;
inline constexpr size_t kMaxTriggers = 8;  // Joined by `or`.
inline constexpr size_t kMaxInputs = 128;

struct Column {
  std::string name;
  Type type;
};

struct Definition {
  ColumnId column = 0;
  ExprPtr value;
};

struct Renaming {
  ColumnId from = 0;
  ColumnId to = 0;
};

struct SortKey {
  ColumnId column = 0;
  bool descending = false;  // Nulls are last either way.
};

// Divert sends late rows to the stage's late port.
enum class LatePolicy : uint8_t { Stop, Drop, Divert };

// Rows enter with the clock as their time, and the watermark follows the clock.
struct Source {
  size_t input = 0;
};

// Only the end of input passes through it from upstream. A null or out-of-range time is a bad row.
struct Time {
  ExprPtr value;  // A time, or an int, float or decimal whose unit the first row settles.
  int64_t lag = 0;
  bool lag_written = false;
  std::optional<int64_t> idle;
  std::optional<int64_t> ahead;
};

struct Filter {
  ExprPtr condition;
};

// In order: a definition may read those before it.
struct Compute {
  std::vector<Definition> definitions;
};

// A row for each element of a list. With `keep_empty`, a list that is empty or null gives one row,
// whose element is null.
struct Unnest {
  ColumnId list = 0;
  ColumnId element = 0;
  bool keep_empty = false;
};

enum class WindowKind : uint8_t { Tumble, Hop, Cumulate, Session, Global, SlidingCount };

// A firing's row has `keys` under their own ids (with `each`, all the columns of a held row) and
// `results`, which are defined in order and include the bounds. They read keys and earlier results.
struct Window {
  WindowKind kind = WindowKind::Global;
  std::vector<ColumnId> keys;
  Period size;                    // Tumble, Hop, Cumulate
  Period slide;                   // Hop; the step of Cumulate
  int64_t offset = 0;             // Tumble, Hop
  std::optional<int64_t> fill;    // Tumble
  ExprPtr gap;                    // Session. A null or non-positive gap is a bad row.
  int64_t rows = 0;               // SlidingCount
  int64_t slide_rows = 0;         // SlidingCount
  std::optional<int64_t> expire;  // Global, SlidingCount
  std::vector<Trigger> triggers;  // At least one, but none for SlidingCount.
  bool purge_on_fire = false;
  bool each = false;
  int64_t lateness = 0;  // 0 for Global and SlidingCount.
  LatePolicy late = LatePolicy::Stop;
  std::vector<Aggregate> aggregates;
  std::vector<Definition> results;
};

enum class Frame : uint8_t { Rows, Span, All };

// The value that another row of the key has.
struct Previous {
  enum class Kind : uint8_t { Back, Next, Interpolated };

  ExprPtr value;
  int64_t rows_back = 1;  // At least 1. For Next it counts forward.
  std::vector<Label> labels;
  Kind kind = Kind::Back;
};

enum class Alignment : uint8_t { Trailing, Centered, Ahead };

// From a row's own place or time to the first and the last that count.
struct Offsets {
  int64_t first = 0;
  int64_t last = 0;
};

// `results` are defined in order, and read the row's columns too.
struct Rolling {
  std::vector<ColumnId> keys;
  Frame frame = Frame::All;
  int64_t size = 0;  // Rows, or ticks.
  int64_t min_rows = 1;
  bool closed_left = false;
  bool closed_right = true;
  // A key's history is forgotten when its next row is this much, or more, after its last.
  std::optional<int64_t> expire;
  std::vector<Aggregate> aggregates;
  std::vector<Previous> previous;
  std::vector<Definition> results;

  // Rows need only be in order within their key. One that is not stops the run.
  bool is_ordered_by_key = false;
  // Rows wait for later ones, and go on in the order of their arrival. Such a stage has no trailing
  // frame and reads no row back: those are left to a stage before it.
  bool looks_ahead = false;
  Alignment alignment = Alignment::Trailing;

  // Of a frame that is not trailing.
  Offsets offsets() const {
    const int64_t wider = closed_left ? 1 : 0;
    const int64_t shorter = closed_right ? 0 : 1;
    if (alignment == Alignment::Ahead) return {1 - wider, size - shorter};
    if (frame == Frame::Span && size % 2 == 1) return {-(size / 2), size / 2};
    const int64_t last = frame == Frame::Span ? size / 2 : (size - 1) / 2;
    return {last - size + 1 - wider, last - shorter};
  }
};

// What a Process and a Match share. They hold rows as a Reorder does, and run a timer once the
// watermark has reached its time, so the rows of that time come first. Keys whose timers have one
// time go in the order of the rows that gave them state.
struct KeyedLogic {
  std::vector<ColumnId> keys;
  // A key is forgotten a tick before this has passed since its last row, after that tick's timers.
  std::optional<int64_t> expire;
  LatePolicy late = LatePolicy::Stop;
  // Without event time a row is never late: it gets the watermark's next tick instead. If nothing
  // goes by time either, rows are taken as they come.
  bool has_event_time = false;
  bool has_timers = false;  // In event time; `expire` is one.

  // As for a Rolling.
  bool is_ordered_by_key() const {
    return has_event_time && !keys.empty() && late == LatePolicy::Stop;
  }
  bool waits() const { return has_event_time || has_timers; }
};

// Its rows have the keys and `columns`. If it `passes_rows`, every emit is of the row in hand,
// whose other columns and origin go on too.
struct Process : KeyedLogic {
  std::vector<StateVariable> state;
  Handler on_element;
  std::vector<Handler> on_timer;  // By state variable.
  std::vector<ColumnId> columns;
  std::vector<std::vector<Definition>> emits;  // A column that one does not define is null.
  bool passes_rows = false;
};

struct PatternStep {
  static constexpr int64_t kUnbounded = kAfterAll;

  std::string name;
  bool is_negated = false;  // Then it takes no rows.
  int64_t least = 1;
  int64_t most = 1;
  // A row fits if both hold; either may be absent. The first reads no attempt, and is worked out
  // for every row, which is bad if it fails. A failure in the second stops the run.
  ExprPtr guard;
  ExprPtr test;
};

// An aggregate's operands are worked out for each row that passes its step's guard, or without a
// step, the guard of any that takes rows. Results are defined in order, and read the keys.
struct Match : KeyedLogic {
  std::vector<PatternStep> steps;
  bool is_strict = false;
  bool overlaps = false;
  bool gives_expired = false;
  std::optional<int64_t> within;
  std::vector<Aggregate> aggregates;
  std::vector<Previous> previous;
  std::vector<Definition> results;
};

// Gives rows in time order, each when the watermark reaches its time - 1. It is the streaming sort,
// and stands before every Rolling that has event time.
struct Reorder {
  LatePolicy late = LatePolicy::Stop;
  bool passes_late_rows = false;  // To a Rolling that goes by the order within each key.
};

// Waits for the end of input; until then its watermark does not move.
struct Sort {
  std::vector<SortKey> order;
};

struct Distinct {
  std::vector<ColumnId> keys;
  std::optional<int64_t> within;
  LatePolicy late = LatePolicy::Stop;
};

// The firings of a time window that a Top ranks. Their time is the window's last.
struct RankedWindow {
  std::vector<ColumnId> keys;
  ColumnId start = 0;
  ColumnId end = 0;
  bool merges = false;  // A firing replaces its key's firings of windows that it covers.
  // With `each` a firing has many rows: those with this same value.
  std::optional<ColumnId> pane;
};

// Ranks rows within each value of `keys`, and within each window if there is one. Groups come in
// the order of their first rows, and ties in arrival order. Without a window it waits like Sort.
struct Top {
  std::vector<ColumnId> keys;
  std::vector<SortKey> order;
  int64_t count = 0;
  bool with_ties = false;
  std::optional<RankedWindow> window;
  ColumnId rank = 0;
};

enum class JoinKind : uint8_t { Table, Within, Asof, Unbounded, Window };

// Which right rows an Asof join must keep in order to find the latest that meets its condition.
// The distance of a pair is the left row's time less the right row's.
struct AsofSearch {
  bool looks_back = true;
  bool looks_forward = false;  // If it does both, the nearer row wins, and of two the earlier.
  // The part of the condition that reads only the right row; may be absent. A row for which it
  // fails is kept, so that the failure shows only if the row is tried.
  ExprPtr right_condition;
  // The condition is false at a lesser distance than either of these.
  int64_t least_distance = 0;
  int64_t least_units = 0;           // In the unit of the right side's numeric time.
  std::optional<int64_t> tolerance;  // The greatest distance.
  // Otherwise, if the latest row that the above allow fails the condition, so do all before it.
  bool tries_earlier_rows = false;
  // The same two for later rows, where the distance is the right row's time less the left row's.
  int64_t least_distance_ahead = 0;
  bool tries_later_rows = false;
  bool is_strict = false;              // As written. The least distances allow for it.
  bool keeps_late_right_rows = false;  // As well as treating them as `right_late` says.
};

// Reads the left side, then the right. Left columns keep their ids and right ones are renamed, so
// that a stream can join itself.
struct Join {
  JoinKind kind = JoinKind::Table;
  bool keep_unmatched = false;
  std::vector<ColumnId> left_keys;
  std::vector<ColumnId> right_keys;  // Of the same types, before renaming.
  std::vector<Renaming> right_columns;
  // The rest of `on`, over the joined row; may be absent.
  ExprPtr condition;
  int64_t low = 0;  // Within, Window
  int64_t high = 0;
  bool closed_left = true;
  bool closed_right = true;
  LatePolicy left_late = LatePolicy::Stop;
  LatePolicy right_late = LatePolicy::Stop;
  AsofSearch asof;
  // Window. The aggregates read right columns, and cannot fail on them. The results are defined in
  // order, and read left ones. No right column goes on.
  std::vector<Aggregate> aggregates;
  std::vector<Definition> results;

  Offsets offsets() const { return {low + (closed_left ? 0 : 1), high - (closed_right ? 0 : 1)}; }
  // It gives each left row at most once, in time order.
  bool answers_left_rows() const { return kind == JoinKind::Asof || kind == JoinKind::Window; }
  bool has_late_rows() const { return answers_left_rows() || kind == JoinKind::Within; }
};

// Both sides are renamed to the same new columns, whose types they already have.
struct Union {
  std::vector<Renaming> left;
  std::vector<Renaming> right;
};

struct Limit {
  int64_t count = 0;
};

struct Sink {
  size_t output = 0;
  std::vector<ColumnId> columns;
};

using Operation = std::variant<Source, Time, Filter, Compute, Unnest, Window, Rolling, Process,
                               Match, Reorder, Sort, Distinct, Top, Join, Union, Limit, Sink>;

// A late port gives the stage's (left or right) input rows as they came. Its watermark does not
// move until the end of input.
enum class Port : uint8_t { Main, Late, LateRight };

struct Edge {
  StageId stage = 0;
  Port port = Port::Main;

  friend bool operator==(Edge, Edge) = default;
};

struct Stage {
  StageId id = 0;
  Span span;
  std::vector<Edge> inputs;
  Operation operation;
  // What snapshots call it, from `describe_state` on. It has none if it never has state to save.
  std::optional<snapshot::Heading> heading;
  // Whether it may go without rows that a later filter drops, which an edit to that would miss.
  bool may_omit_rows = true;
};

struct InputColumn {
  std::string name;  // As the host's schema has it; nested fields are "a.b.c".
  ColumnId column = 0;
  bool used = true;  // Otherwise it need not be read, and its view may be empty.
};

// It has exactly one Source.
struct Input {
  std::string name;
  bool is_table = false;
  std::vector<InputColumn> columns;  // In the order of a batch's views.
  // The first Time stage that its rows reach through Filter and Compute alone.
  std::optional<StageId> time_stage;
};

// It has exactly one Sink.
struct Output {
  std::string name;  // Empty for the main output.
  std::vector<Column> columns;
  // Indexes into `columns`, for hosts that chart or partition the rows.
  std::vector<size_t> keys;
};

struct Plan {
  Zone zone;                    // With the precision.
  std::vector<Column> columns;  // By ColumnId.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Stage> stages;  // Each after its inputs. An id is not an index.
};

}  // namespace flowjit::plan
