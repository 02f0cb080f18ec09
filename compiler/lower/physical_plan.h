#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/lower/aggregation.h"
#include "compiler/lower/row_format.h"
#include "compiler/plan/plan.h"
#include "runtime/operators/spec.h"

// The level between the logical plan and LLVM: how each stage keeps its state, byte by byte.
namespace flowjit::lower {

// One part of `a or b`, with its handlers simplified for this window.
struct TriggerPart {
  plan::Trigger trigger;
  std::vector<state::Field> state;
  // The timer that `on element` set last, so that setting it again costs one comparison.
  state::Field armed_event;
  state::Field armed_clock;
};

// A key's recent rows, for rolling and for a sliding count. They are two stacks in one ring: rows
// before `split` each have the total from there to the split, and the rest are totalled in the
// entry. So nothing is ever subtracted.
struct History {
  plan::Frame frame = plan::Frame::Rows;
  int64_t size = 0;
  bool closed_left = false;
  bool closed_right = true;

  state::Field ring;
  state::Field split;
  state::Field admitted;  // Rows from here on are not yet in the frame, if it is open on the right.
  uint32_t undoable = 0;  // Where that group lies in the entry.

  // An item holds its row's operands only if something other than merging needs them. Otherwise
  // it holds the row's own total, until that becomes its suffix.
  bool keeps_operands = true;

  // In an item.
  state::Field time;
  uint32_t suffix = 0;
};

struct PreviousValues {
  state::Field ring;
  state::Field value;  // In an item.
};

struct Reader {
  size_t stage = 0;
  size_t side = 0;
};

struct Port {
  std::vector<Reader> readers;
  std::vector<plan::ColumnId> live;  // The columns that they need.
};

struct PhysicalStage {
  const plan::Stage* logical = nullptr;
  std::array<Port, 3> ports;         // By plan::Port.
  std::vector<std::string> choices;  // For `explain`.

  Aggregation aggregation;
  uint32_t totals = 0;  // Where the Mergeable group lies in an entry.
  std::optional<History> history;
  std::vector<PreviousValues> previous;
  std::vector<TriggerPart> parts;
  state::Field pane;
  state::Field unfired;  // The rows of a sliding count since it last fired.
  bool fires_only_at_close = false;
  bool fires_once = false;  // And no `on clear` can fire it again.

  // Rows that it holds: those of `each`, or of the left and right input.
  std::array<RowFormat, 2> held;
  RowFormat latest;  // The right row in an asof join's table.

  const Port& port(plan::Port which = plan::Port::Main) const {
    return ports[static_cast<size_t>(which)];
  }
};

// The key by which a row that comes from the stage's first input probes its table.
std::span<const plan::ColumnId> probed_keys(const PhysicalStage& stage);

// A time stage whose watermark an input's loop need not pass on at every row. It holds indexes of
// stages.
struct QuietTime {
  size_t stage = 0;
  std::vector<size_t> woken;   // Those after it that can have a deadline.
  std::optional<size_t> grid;  // The aligned windows that all its rows go to.
};

// It points into the logical plan, and generated code points into both.
struct PhysicalPlan {
  const plan::Plan* logical = nullptr;
  bool optimized = true;
  bool reads_flushed = false;
  std::vector<PhysicalStage> stages;        // In the logical plan's order, as are the machine's.
  std::map<size_t, QuietTime> quiet_times;  // By input.
  operators::MachineSpec machine;
};

PhysicalPlan lower(const plan::Plan& plan, bool optimize);

std::string print(const PhysicalPlan& plan);

}  // namespace flowjit::lower
