#pragma once

#include <array>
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
    std::vector<size_t> woken;   // Those after it that can have a deadline.
    std::optional<size_t> grid;  // The aligned windows that all its rows go to.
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

struct RollingStage : Aggregating {
  struct Previous {
    state::Field ring;
    state::Field value;  // In an item.
  };

  const plan::Rolling* logical = nullptr;
  std::vector<Previous> previous;
};

struct Rolling : operators::KeyedSpec, RollingStage {
  static constexpr Traits kTraits = stateful("totals for each key");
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

struct AsofJoin : operators::AsofSpec, Joining {
  static constexpr Traits kTraits =
      stateful<Traits::Watermarks::LesserSide>("both sides in time order");
  RowFormat partner;  // The right row in its table.
};

using Operator =
    std::variant<Source, Time, Filter, Compute, Unnest, Exchange, Union, Limit, Sink, WindowTables,
                 Slices, Sessions, GlobalWindows, Rolling, FrameRows, LaterFrame, Lanes, Distinct,
                 Reorder, Ranking, Lookup, StreamJoin, AsofJoin>;

}  // namespace flowjit::lower
