#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/lower/aggregation.h"
#include "compiler/lower/row_format.h"
#include "compiler/plan/properties.h"
#include "runtime/operators/spec.h"

// The physical operators. Each extends the spec of its runtime half by what its generated half
// needs. They are visited with no default, so a new one does not compile until it is whole.
namespace flowjit::lower {

struct Traits {
  enum class Rows : uint8_t {
    Mapped,    // It gives each row on, or drops it, and has no state.
    Timed,     // The same, but for the watermark that the row will move.
    Repeated,  // It changes no state either, but may give a row on more than once, or by a call.
    Taken,     // A row changes its state.
  };
  enum class Watermarks : uint8_t {
    Passed,    // It keeps none.
    Made,      // Only the end of input comes from upstream.
    Followed,  // That of its one input.
    FollowedLeft,
    LesserSide,
  };

  std::string_view name;
  Rows rows;
  Watermarks watermarks;
};

template <Traits::Watermarks kWatermarks = Traits::Watermarks::Followed>
constexpr Traits stateful(std::string_view name) {
  return {name, Traits::Rows::Taken, kWatermarks};
}

struct Source : operators::TimeSpec {
  static constexpr Traits kTraits{"source", Traits::Rows::Timed, Traits::Watermarks::Made};
};

struct Time : operators::TimeSpec {
  static constexpr Traits kTraits{"time", Traits::Rows::Timed, Traits::Watermarks::Made};
  const plan::Time* logical = nullptr;

  // Where its input's loop need not pass the watermark on at every row. These index stages.
  struct Quiet {
    std::vector<size_t> woken;      // Those after it that can have a deadline.
    std::optional<size_t> grid;     // The aligned windows that all its rows go to.
    std::optional<size_t> process;  // Or the process or match, if there is no lag.
  };
  std::optional<Quiet> quiet;
};

struct Filter : operators::OperatorSpec {
  static constexpr Traits kTraits{"filter", Traits::Rows::Mapped, Traits::Watermarks::Passed};
  const plan::Filter* logical = nullptr;
};

struct Compute : operators::OperatorSpec {
  static constexpr Traits kTraits{"compute", Traits::Rows::Mapped, Traits::Watermarks::Passed};
  const plan::Compute* logical = nullptr;
};

struct Unnest : operators::OperatorSpec {
  static constexpr Traits kTraits{"unnest", Traits::Rows::Repeated, Traits::Watermarks::Passed};
  const plan::Unnest* logical = nullptr;
};

// In a sharded plan, where rows leave for a later fragment.
struct Exchange : operators::OperatorSpec {
  static constexpr Traits kTraits{"exchange", Traits::Rows::Repeated, Traits::Watermarks::Passed};
  size_t channel = 0;
  plan::Keys keys;
  bool has_row_of_step = false;  // Each row is the input's row that the step is for.
  bool ranks_first = false;      // Each shard drops what cannot make the cut of the `top` after it.
};

struct Union : operators::UnionSpec {
  static constexpr Traits kTraits{"union", Traits::Rows::Repeated, Traits::Watermarks::LesserSide};
  const plan::Union* logical = nullptr;
};

struct Limit : operators::LimitSpec {
  static constexpr Traits kTraits = stateful("limit");
};

struct Sink : operators::SinkSpec {
  static constexpr Traits kTraits = stateful("sink");
  const plan::Sink* logical = nullptr;
  size_t channel = 0;  // In a sharded plan.
};

struct History : operators::FrameFields {
  bool closed_left = false;
  bool closed_right = true;
  uint32_t undoable = 0;        // Where that group lies in the entry.
  bool keeps_operands = false;  // Only where something other than merging needs them.
};

struct Aggregating {
  Aggregation aggregation;
  std::optional<History> history;
  RowFormat held;  // The rows of `each`.
};

// One part of `a or b`, with its handlers simplified for this window.
struct TriggerPart {
  plan::Trigger trigger;
  std::vector<state::Field> state;
  // The timer that `on element` set last, so that setting it again costs one comparison.
  state::Field armed_event;
  state::Field armed_clock;
};

struct Windowing : Aggregating {
  const plan::Window* logical = nullptr;
  std::vector<TriggerPart> parts;
  state::Field pane;
  state::Field unfired;  // The rows of a sliding count since it last fired.
  bool fires_only_at_close = false;
  bool fires_once = false;  // And no `on clear` can fire it again.
};

struct WindowTables : operators::AlignedSpec, Windowing {
  static constexpr Traits kTraits =
      stateful("a table for each window, with one timer shared by its keys");
};

struct Slices : operators::SlicedSpec, Windowing {
  static constexpr Traits kTraits =
      stateful("slices: a row updates one total, however many windows cover it");
  std::vector<plan::ExprPtr> period_values;
};

struct Sessions : operators::SessionSpec, Windowing {
  static constexpr Traits kTraits =
      stateful("an entry for each session; a key's newest is extended in the loop");
};

struct GlobalWindows : operators::KeyedSpec, Windowing {
  static constexpr Traits kTraits = stateful("an entry for each key");
};

struct PreviousValues {
  state::Field ring;
  state::Field value;  // In an item.
};

struct RollingStage : Aggregating {
  const plan::Rolling* logical = nullptr;
  std::vector<PreviousValues> previous;
};

struct Rolling : operators::KeyedSpec, RollingStage {
  static constexpr Traits kTraits = stateful("totals for each key");
  bool is_in_registers = false;  // While an input's loop runs.
};

// A key's rows are numbered alike in its `values` and in its frame's ring.
struct LookAhead : operators::LookAheadSpec, RollingStage {
  // For a `next` or an `interpolate`.
  struct Neighbour {
    state::Field value;   // In an item. The rest are in the entry, for `interpolate` alone.
    state::Field before;  // The last value among the rows that have been given,
    state::Field before_number;
    state::Field before_time;
    state::Field valued;   // One more than the number of the last row that has a value.
    state::Field scanned;  // No row that waits has a value before this number.
  };

  static constexpr Traits kTraits =
      stateful("rows in a queue; the first goes on once its key's later rows have come");
  RowFormat waiting_row;
  state::Field queue;      // The ring that the cursor points at.
  state::Field due;        // In a waiting row: the watermark that completes its span.
  state::Field item_time;  // If `interpolate` goes by time.
  // The number of the first row since the key last expired, in the entry and in each item.
  state::Field run;
  state::Field item_run;
  state::Field is_awaited;  // The first row that waits is of this key.
  std::vector<Neighbour> neighbours;
};

struct Framing : RollingStage {
  std::vector<bool> stores;  // By operands: false if an earlier stage has put them in the row.
  uint32_t undoable = 0;     // Where that group lies in the entry.
};

struct FrameRows : operators::FrameRowsSpec, Framing {
  static constexpr Traits kTraits = stateful("each key's recent rows, and a frame among them");
};

struct LaterFrame : operators::LaterFrameSpec, Framing {
  static constexpr Traits kTraits = stateful("a frame among the rows of an earlier stage");
};

struct Lanes : operators::LaneSpec, RollingStage {
  static constexpr Traits kTraits =
      stateful("a frame in lanes: eight rows can be totalled at once");
};

struct Processing : operators::ProcessSpec {
  const plan::KeyedLogic* logic = nullptr;
  RowFormat waiting_row;
};

struct Process : Processing {
  static constexpr Traits kTraits =
      stateful("handlers in the loop, and an entry for each key that has state");
  const plan::Process* logical = nullptr;
  std::vector<state::Field> state;  // In the entry, where they lie together as `variables`.
  state::Layout variables;
  uint32_t variables_at = 0;
};

// A key's attempts lie in queues by how far they have come, each from the oldest on. A row is
// offered only to the queues that its guards say it may move. `a{3} then b` has two: one or two
// rows of `a`, and three.
struct Match : Processing, Aggregating {
  // The rows that a step with no greatest count has taken for many attempts at once. An attempt
  // catches up with them when it leaves the queue. For totals that merge exactly they are two
  // stacks, as in a frame; any others take them one by one.
  struct Backlog {
    state::Field rows;
    state::Field split;
    uint32_t back = 0;
    bool is_used = false;  // Otherwise a test tells the attempts apart. It may have been restored.
  };

  struct Queue {
    size_t step = 0;
    int64_t least = 1;  // Of the step's rows that its attempts have.
    int64_t most = 1;
    state::Field attempts;
    std::vector<size_t> later_steps;  // Those that its attempts try.
    bool has_room = false;
    bool matches_at_deadline = false;
    // An attempt that would only ever follow an older one there is dropped.
    bool drops_followers = false;
    std::optional<Backlog> backlog;
  };

  // The rows that a step has taken, and the numbers of those that an attempt's totals still lack.
  // In `a+ then b then c with median(a.x)`, one `b` moves on 1,000 attempts, and 500,000 values
  // would be copied for them. With logs each notes two numbers, and only the one that matches gets
  // totals.
  struct Log {
    state::Field rows;   // As in a backlog, without the suffix.
    state::Field first;  // 0 for none.
    state::Field last;
  };

  // A key's rows are numbered.
  struct Attempt {
    state::Field first;
    state::Field last;
    state::Field start;  // The time of its first row.
    state::Field count;
    state::Field caught_up;  // With a backlog, to this item.
    uint32_t totals = 0;
  };

  struct BacklogRow {
    state::Field number;
    state::Field time;
    uint32_t suffix = 0;
  };

  static constexpr Traits kTraits =
      stateful("the pattern in the loop, and each key's attempts in a queue for each state");

  // Null if an attempt with so many rows of the step is a match.
  const Queue* queue_for(size_t step, int64_t count) const {
    const auto found = std::ranges::find_if(queues, [&](const Queue& each) {
      return each.step == step && each.least <= count && count <= each.most;
    });
    return found != queues.end() ? &*found : nullptr;
  }

  const plan::Match* logical = nullptr;
  std::vector<Queue> queues;
  Attempt attempt;
  BacklogRow backlog_row;
  // By step. They go by the pattern's shape alone, so an upgrade finds them whatever it changes.
  std::map<size_t, Log> logs;
  bool defers_totals = false;  // Then logs stand in for backlogs. No key has rows in both.
  state::Field rows_taken;
  state::Field matches;  // In the workspace: those that the row in hand has made.
  std::vector<PreviousValues> previous;
};

struct Distinct : operators::KeyedSpec {
  static constexpr Traits kTraits = stateful("a mark for each key");
};

struct Reorder : operators::ReorderSpec {
  static constexpr Traits kTraits =
      stateful("a row that is already due goes on in the loop; the others wait");
  RowFormat held;
};

struct Ranking : operators::RankingSpec {
  static constexpr Traits kTraits = stateful("rows in a list for each group");
  RowFormat held;
  std::optional<plan::ColumnId> rank;  // Of a `top`.
  std::vector<plan::ColumnId> bar_columns;
  std::vector<plan::SortKey> sort_keys;
};

struct Joining {
  const plan::Join* logical = nullptr;
  std::array<RowFormat, 2> held;
};

struct Lookup : operators::JoinSpec, Joining {
  // Its left rows are Repeated, and its right ones Taken.
  static constexpr Traits kTraits{"a lookup, fused into the left side's loop",
                                  Traits::Rows::Repeated, Traits::Watermarks::FollowedLeft};
};

struct StreamJoin : operators::JoinSpec, Joining {
  static constexpr Traits kTraits =
      stateful<Traits::Watermarks::LesserSide>("each side's rows in a list for each key");
};

struct Answering : Joining {
  RowFormat partner;  // The right row in its table.
};

struct AsofJoin : operators::AsofSpec, Answering {
  static constexpr Traits kTraits =
      stateful<Traits::Watermarks::LesserSide>("both sides in time order");
};

struct ForwardJoin : operators::ForwardSpec, Answering {
  static constexpr Traits kTraits = stateful<Traits::Watermarks::LesserSide>(
      "left rows in time order, and each key's later right rows");
};

struct WindowJoin : operators::AsofSpec, Joining, Aggregating {
  static constexpr Traits kTraits = stateful<Traits::Watermarks::LesserSide>(
      "both sides in time order, and a frame of right rows for each key");
};

using Operator = std::variant<Source, Time, Filter, Compute, Unnest, Exchange, Union, Limit, Sink,
                              WindowTables, Slices, Sessions, GlobalWindows, Rolling, FrameRows,
                              LaterFrame, Lanes, LookAhead, Process, Match, Distinct, Reorder,
                              Ranking, Lookup, StreamJoin, AsofJoin, ForwardJoin, WindowJoin>;

}  // namespace flowjit::lower
