#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/engine.h"
#include "runtime/operators/context.h"
#include "runtime/operators/parallel_spec.h"
#include "runtime/operators/window_grid.h"
#include "runtime/snapshot/heading.h"
#include "runtime/state/layout.h"

// What the compiler tells the runtime about each operator. A field that one does not need does not
// exist. Each kind's `start` is beside its class.
namespace flowjit::operators {

struct Environment;

struct OperatorSpec {
  // An input whose watermark it goes by, and how far behind that input's own it is passed on.
  struct Feed {
    size_t stage;
    std::optional<int64_t> holdback;  // Nothing if only the end of input is passed on.
  };

  virtual ~OperatorSpec() = default;
  virtual std::unique_ptr<Operator> start(Environment& environment) const;
  // Whether it has state beyond its cursor.
  virtual bool holds_records() const { return false; }

  StageId id = 0;
  size_t index = 0;  // Like the numbers below, into MachineSpec::stages.
  std::vector<Feed> feeds;
  std::vector<size_t> readers;
  std::vector<size_t> time_sources;  // Those that gave its rows their time.
  bool has_event_time = false;
  bool is_lookup = false;
  bool waits_for_rows = false;  // As in plan::StageProperties.
  // It is in a shard, and its results are stamped, to be merged with those of other keys.
  bool is_stamped = false;
  std::optional<snapshot::Heading> heading;  // Without one, it is not saved.
};

struct HoldingSpec : OperatorSpec {
  std::unique_ptr<Operator> start(Environment& environment) const override = 0;
  bool holds_records() const final { return true; }
};

// Sources and time stages.
struct TimeSpec : OperatorSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  Hook<int64_t> pass_watermark;
  int64_t lag = 0;
  bool is_numeric = false;  // Then the first row settles its unit.
};

struct UnionSpec : OperatorSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;
};

struct LimitSpec : OperatorSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  int64_t count = 0;
};

struct SinkSpec : OperatorSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  size_t output = 0;
  size_t first_slot = 0;
};

// A key's recent rows, for rolling and for a sliding count. They are two stacks in one ring: rows
// before `split` each have the total from there to the split, and the rest have their own, and are
// totalled in the entry. So nothing is ever subtracted.
struct FrameFields {
  state::Field ring;
  state::Field split;
  state::Field admitted;  // Rows from here on are not yet in the frame, if it is open on the right.
  state::Field time;      // In an item.
  uint32_t item_totals = 0;
  int64_t size = 0;  // In rows, or in ticks if it `is_span`.
  bool is_span = false;
};

// What remains of a key without an entry, where rows need only be in order within their key.
struct KeyMarks {
  state::Layout mark;
  state::Field horizon;  // A row of the key before this time is late.
};

// An operator with an entry for each key's window, frame or mark.
struct EntrySpec : HoldingSpec {
  state::Layout entry;
  // Orders the entries, where their places do not. In a window it is the ordinal of the row that
  // first led to the entry, and so the same however keys are shared among threads.
  state::Field serial;
  state::Field latest;  // The greatest row time, for `expire` and `fill`.
  std::optional<KeyMarks> by_key;
  state::Field horizon;            // As in KeyMarks. Without it, `latest` serves.
  state::Field contents;           // A Contents.
  state::Field at_last;            // The trigger's parts that have a timer at window_last.
  uint32_t totals = 0;             // Where the totals that can merge lie.
  std::vector<state::Field> gaps;  // Among those totals.
  int64_t lateness = 0;
  int64_t last_tick_parts = 0;  // Those whose timers end a period, as window_last does.
  bool has_timers = false;      // Other than at window_last.
  state::Field first_event_timer;
  state::Field first_clock_timer;

  WindowHook<int64_t /*parts*/> on_event_time;
  WindowHook<int64_t /*parts*/> on_processing_time;
  WindowHook<int64_t /*entries, side by side*/> close;
  RecordHook rebuild;  // Works out, from a restored entry's rows, the totals that it lacks.
};

// Overlapping windows as slices: a table of totals for each slice that is still open, and for each
// key a queue of its earlier slices.
struct SliceFields {
  state::Layout totals;
  state::Layout slice;
  uint32_t slice_totals = 0;
  state::Field slice_serial;

  state::Layout queue;
  state::Field queue_serial;
  state::Field items;
  state::Field split;  // Items before it have a suffix; the rest are summed in the back.
  uint32_t back = 0;
  state::Field item_start;
  uint32_t item_totals = 0;
  uint32_t item_suffix = 0;

  // Collections do not have suffixes. A queue has one more of each, with all its slices' values.
  struct Sliding {
    state::Field in_totals;
    state::Field in_queue;
  };
  std::vector<Sliding> collections;
};

// Either form of overlapping windows can restore what the other has saved.
struct GridSpec : EntrySpec {
  WindowGrid grid;
  SliceFields slices;
  MergeHook merge_totals;     // But for their collections.
  uint8_t timed_at_last = 0;  // The trigger's parts that any row gives a timer at window_last.
};

// A table of entries for each window.
struct AlignedSpec : GridSpec {
  std::unique_ptr<Operator> start(Environment& environment) const override;

  std::optional<int64_t> fill;
};

// Rows go to slices, and a window has entries only if its trigger or its lateness needs them.
struct SlicedSpec : AlignedSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  // Where `on element` must run for some of the rows: see lower::Priming.
  state::Field is_primed;                            // In a slice.
  std::vector<std::array<state::Field, 2>> periods;  // In a slice, and in `primed`.
  state::Layout primed;      // For each key, the windows in which it has run for those,
  state::Field primed_from;  // by their ends.
  state::Field primed_until;
};

struct SessionSpec : EntrySpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  state::Field window_start;
  state::Field window_end;
  state::Field chain;  // The same for all open sessions of a key.
  state::Field scheduled;
  int64_t gap = 0;  // Or 0 if it differs from row to row.
  MergeHook merge;
  WindowHook<> on_merge;
};

// One entry for each key: global windows, rolling and distinct.
struct KeyedSpec : EntrySpec {
  std::unique_ptr<Operator> start(Environment& environment) const override;

  std::optional<int64_t> lifetime;  // From `latest`.
  bool is_swept = false;            // It only frees memory then, so it need not be punctual.
  std::optional<FrameFields> frame;
};

// A field in memory, and the one that a snapshot has for it.
struct SavedAs {
  state::Field own;
  state::Field saved;
};

// How a frame that keeps only its rows' operands is saved. Its totals follow from them.
struct SavedFrame {
  state::Layout entry;
  state::Field ring;
  state::Field split;
  state::Field admitted;
  state::Field is_stacked;
  std::vector<SavedAs> entry_fields;
  std::vector<SavedAs> row_fields;
};

// One stage's frame among a key's rows. While it is short it is totalled afresh for each row. A
// long one has Stacks: rows before the split are the front, and those after it are totalled in the
// back. With a split at 20 and a head at 9, the frame is the rows 9 to 11, the suffix from 12 and
// the back.
struct SharedFrame {
  size_t owner = 0;  // The stage that has the rows.
  state::Field short_rows;
  state::Field stacks;
  state::Field admitted;  // Rows from here on are not yet in the frame, if it is open on the right.
  size_t totals_size = 0;
  int64_t rows_per_suffix = 1;  // A power of two.
  bool is_split_seen = false;   // In how its floats are rounded.
  SavedFrame saved;
  Hook<std::byte* /*entry*/, int64_t /*head*/, int64_t /*split, or -1*/> rebuild_frame;
};

// Each key's rows, side by side and with no padding, for the frames of this and later stages.
struct FrameRowsSpec : KeyedSpec, SharedFrame {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  state::Field block;
  state::Field origin;  // Where the row of number 0 would be.
  state::Field tail;
  state::Field limit;  // The first number for which there is no room.
  state::Field time;   // In a row.
  size_t row_size = 0;
  bool has_spans = false;
  std::vector<const SharedFrame*> later_frames;
};

struct LaterFrameSpec : HoldingSpec, SharedFrame {
  std::unique_ptr<Operator> start(Environment& environment) const final;
};

// A frame of so many rows, with no key. Its arrivals number them.
struct LaneSpec : HoldingSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  int64_t groups() const { return size / LaneState::kLanes; }
  int64_t row_groups() const { return groups() + 2; }

  int64_t size = 0;
  state::Layout totals;
  size_t row_size = 0;
  SavedFrame saved;
  Hook<> replay;  // Takes the row whose operands are in place.
};

// Rows that wait to be taken in time order.
struct QueuedRows {
  state::Layout row;
  state::Field time;
  state::Field ordinal;  // If the stage is stamped.
  std::vector<state::Field> keys;
  RowHook release;
};

// A `rolling` whose rows wait, in the order of their arrival, for their keys' later rows.
struct LookAheadSpec : KeyedSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  QueuedRows waiting;
  state::Field values;    // In the entry, a ring with an item for each of the key's rows that wait.
  state::Field is_ended;  // It has expired, and stays only for those.
  Hook<> give_ready;
};

struct ReorderSpec : HoldingSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  QueuedRows waiting;
};

enum class TimeDomain : uint8_t { Event, Processing };

// A process or a match: rows in time order, and an entry with timers for each key that has state.
struct ProcessSpec : EntrySpec {
  struct Timer {
    TimeDomain domain = TimeDomain::Event;
    state::Field time;
    state::Field is_dropped;  // Set by a timer at the end of input, and too late to run.
    // The horizon is the greatest time seen once the input has ended, and until then kAfterAll.
    Hook<std::byte* /*entry*/, int64_t /*now*/, int64_t /*horizon*/> run;
  };

  std::unique_ptr<Operator> start(Environment& environment) const final;

  QueuedRows waiting;
  std::vector<Timer> timers;
  std::array<state::Field, 2> scheduled;  // By TimeDomain: when the entry is next looked at.
  std::optional<int64_t> lifetime;        // From `latest`.
  state::Field is_idle;
  state::Field tickets;  // Of its items in the queues.
  // Before `expire` or the end of input frees an entry. It may be absent.
  Hook<std::byte* /*entry*/, int64_t /*now*/, int64_t /*horizon*/> forget;
  // It starts with a blank entry, which stands in for the key in hand if that has none.
  state::Layout workspace;
};

// Sort and top.
struct RankingSpec : HoldingSpec {
  struct Order {
    state::Field field;
    bool descending = false;
  };

  std::unique_ptr<Operator> start(Environment& environment) const final;

  state::Layout row;
  state::Field serial;
  state::Field group_serial;
  std::vector<state::Field> group_keys;
  std::vector<Order> order;
  int64_t count = kAfterAll;
  bool with_ties = false;
  Hook<std::byte* /*row*/, int64_t /*time*/, int64_t /*rank*/> release;

  // By window and group, the last row that makes the cut so far. A worse one is dropped in the
  // loop.
  state::Layout bars;
  state::Field bar;
  std::vector<state::Field> bar_keys;  // In a row.

  // Of the window that gave the rows.
  state::Field window_start;
  state::Field window_end;
  bool replaces = false;  // Whether a key's later firing can take an earlier one's place.
  bool merges = false;
  std::vector<state::Field> firing_keys;
  state::Field pane;
};

// Each side's rows, in a list for each key.
struct JoinSpec : HoldingSpec {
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
    // With a lifetime. A row's `greatest` is the greatest time in its list up to it, and none is
    // further behind that than the key's `disorder`. So a range is found without sorting the list.
    state::Field greatest;
    state::Field disorder;
  };

  std::unique_ptr<Operator> start(Environment& environment) const final;

  state::Layout keys;
  std::array<Side, 2> sides;
  state::Field matched;  // In a left row, if unmatched ones are given.
  RowHook release_unmatched;
};

// A join that answers each left row in turn. An entry has a key's `latest` right row, or its
// `history`, or for a window join the totals of a frame.
struct AsofSpec : EntrySpec {
  std::unique_ptr<Operator> start(Environment& environment) const override;

  std::array<QueuedRows, 2> waiting;
  state::Field history;  // A ring in time order.
  state::Field history_time;
  std::optional<FrameFields> frame;

  // As in plan::AsofSearch. For a window join of -5s .. 2s they are -2s and a tolerance of 5s.
  int64_t least_distance = 0;
  int64_t least_units = 0;
  size_t unit_source = 0;  // The index of the time stage that knows that unit.
  std::optional<int64_t> tolerance;

  bool answers_early = false;
  bool left_is_ordered = false;
};

struct ForwardSpec : AsofSpec {
  std::unique_ptr<Operator> start(Environment& environment) const final;

  state::Field is_awaited;  // The first left row waits for a row of this key.
  bool looks_back = false;
  bool tries_earlier_rows = false;
  Hook<> pass_watermark;
};

struct InputSpec {
  struct Column {
    size_t index;  // In the input.
    Type type;
  };

  bool is_table = false;
  std::vector<Column> used_columns;
  // These hold indexes of stages.
  std::vector<size_t> prefetched;  // A row probes their tables with columns of the input.
  size_t source = 0;
  std::optional<size_t> quiet_time;  // Its watermark is passed on only when needed.
  std::vector<size_t> wide_stages;   // Those from the source on that take several rows at once.
  std::optional<size_t> lanes;       // The first of them that keeps a frame.
  bool wide_rows_may_fail = false;   // After that has taken them.
};

struct MachineSpec {
  Zone zone;
  std::vector<const OperatorSpec*> stages;
  std::vector<InputSpec> inputs;
  std::optional<std::array<size_t, 2>> merged_inputs;  // They have a loop that takes both.
  std::vector<std::string> input_names;
  std::vector<size_t> sinks;  // The index of each output's stage.
  size_t output_slots = 0;
  std::optional<RangeSpec> ranges;
  std::optional<ExchangeSpec> exchange;  // Only in a sharded plan.
  bool has_limit = false;
  bool heeds_cuts = false;
  bool makes_text = false;  // Whether any code allocates from the Scratch.
};

}  // namespace flowjit::operators
