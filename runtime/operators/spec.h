#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "runtime/engine.h"
#include "runtime/operators/context.h"
#include "runtime/operators/window_grid.h"
#include "runtime/state/frame_scan.h"
#include "runtime/state/layout.h"

// What the compiler tells the runtime about each stage's state. A field that a stage does not need
// does not exist.
namespace flowjit::operators {

// One key's window, history or mark.
struct Entry {
  state::Layout layout;
  state::Field serial;    // Numbers the entries from 1, where their order can change.
  state::Field latest;    // The greatest row time, for `expire` and `fill`.
  state::Field contents;  // A Contents.
  state::Field at_last;   // The trigger's parts that have a timer at window_last.
  int64_t lateness = 0;
  bool has_timers = false;  // Other than at window_last.
};

// A table of entries for each window.
struct AlignedSpec {
  Entry entry;
  WindowGrid grid;
  std::optional<int64_t> fill;
};

// A table of accumulators for each slice, and for each key a queue of its slices.
struct SlicedSpec {
  Entry entry;  // A window's entry exists only while it closes.
  uint32_t entry_totals = 0;
  WindowGrid grid;
  state::Layout totals;

  state::Layout slice;
  uint32_t slice_totals = 0;

  state::Layout queue;
  state::Field items;
  state::Field split;  // Items before it have a suffix; the rest are summed in the back.
  uint32_t back = 0;
  state::Field item_start;
  uint32_t item_totals = 0;
  uint32_t item_suffix = 0;
};

struct SessionSpec {
  Entry entry;
  state::Field start;
  state::Field end;
  state::Field chain;  // The same for all open sessions of a key.
  state::Field scheduled;
  int64_t gap = 0;  // Or 0 if it differs from row to row.
};

// One entry for each key: global windows, rolling and distinct.
struct KeyedSpec {
  Entry entry;
  std::optional<int64_t> lifetime;  // From `latest`.
};

// A rolling frame of rows over an input's own columns.
struct BlockSpec {
  using Scan = state::FrameScan::Kind;
  struct Series {
    Scan scan = Scan::Count;
    std::optional<size_t> column;  // In the input. Without one, rows are counted.
  };

  int64_t size = 0;
  std::vector<Series> series;  // One for each accumulator.
};

struct ReorderSpec {
  state::Layout row;
};

// Sort and top.
struct RankingSpec {
  struct Order {
    state::Field field;
    bool descending = false;
  };

  state::Layout row;
  state::Field serial;
  state::Field group_serial;
  std::vector<state::Field> group_keys;
  std::vector<Order> order;
  int64_t count = kAfterAll;
  bool with_ties = false;

  // Of the window that gave the rows.
  state::Field start;
  state::Field end;
  bool replaces = false;  // Whether a key's later firing can take an earlier one's place.
  bool merges = false;
  std::vector<state::Field> firing_keys;
  state::Field pane;
};

// Each side's rows, in a list for each key.
struct JoinSpec {
  struct Side {
    state::Field first;  // In the key's entry.
    state::Field last;
    state::Layout row;
    state::Field time;
    state::Field serial;
    state::Field key;
    state::Field previous;
    state::Field next;
    std::optional<int64_t> lifetime;  // From its time.
  };

  state::Layout keys;
  std::array<Side, 2> sides;
  state::Field matched;  // In a left row, if unmatched ones are given.
};

struct AsofSpec {
  std::array<state::Layout, 2> rows;
  state::Layout latest;  // The key, and its latest right row or else its `history`.
  state::Field latest_time;
  state::Field history;  // A ring in time order, if earlier rows are tried too.
  state::Field history_time;

  // As in plan::AsofSearch.
  int64_t least_distance = 0;
  int64_t least_units = 0;
  size_t unit_source = 0;  // The index of the time stage that knows that unit.
  std::optional<int64_t> tolerance;

  bool answers_early = false;
  bool left_is_ordered = false;
};

// Sources and time stages.
struct TimeSpec {};

struct UnionSpec {};

struct LimitSpec {
  int64_t count = 0;
};

struct SinkSpec {
  size_t output = 0;
  size_t first_slot = 0;
};

struct StageSpec {
  StageId id = 0;
  Span span;
  std::variant<std::monostate, TimeSpec, UnionSpec, LimitSpec, SinkSpec, AlignedSpec, SlicedSpec,
               SessionSpec, KeyedSpec, BlockSpec, ReorderSpec, RankingSpec, JoinSpec, AsofSpec>
      state;
  // These two hold indexes of stages.
  std::vector<size_t> time_sources;  // Those that gave its rows their time.
  std::vector<size_t> readers;
  bool has_event_time = false;
  std::array<HookFunction, static_cast<size_t>(Hook::Count)> hooks{};
};

// Whether the stage has state beyond its cursor.
inline bool holds_records(const StageSpec& stage) {
  return std::visit(
      []<typename Spec>(const Spec&) { return !std::is_trivially_destructible_v<Spec>; },
      stage.state);
}

struct InputSpec {
  std::vector<size_t> used_columns;
  // These hold indexes of stages.
  size_t source = 0;
  std::vector<size_t> prefetched;
  std::optional<size_t> blocks;
  // The loop gives this sink at most one row for each of its own, and leaves making room to others.
  std::optional<size_t> straight_sink;
};

// A plan whose keys can be split among threads has one output.
struct SplitSpec {
  size_t stage = 0;             // The index of the one that takes turns.
  bool splits_entries = false;  // Otherwise each thread has every key's entry, for its trigger.
  std::vector<Type> output_types;
};

struct MachineSpec {
  Zone zone;
  std::vector<StageSpec> stages;
  std::vector<InputSpec> inputs;
  std::vector<size_t> sinks;  // The index of each output's stage.
  size_t output_slots = 0;
  std::optional<SplitSpec> split;
  bool has_limit = false;
  bool heeds_cuts = false;
  bool makes_text = false;  // Whether any code allocates from the Scratch.
};

}  // namespace flowjit::operators
