#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/type.h"

// What the compiler tells runtime/exchange of the two ways to share a plan among threads. Stages
// are named by their indexes in the machine.
namespace flowjit::operators {

// The start of a row, or of an effect, that goes from one fragment to a later one.
struct Record {
  static constexpr uint8_t kEffect = 255;
  static constexpr size_t kKeyGroups = 256;
  // Not a table's multiplier, or a shard's keys would crowd into a part of its slots.
  static constexpr uint64_t kGroupMultiplier = 0xD6E8FEB86659FD93;
  static constexpr int kGroupShift = 56;
  static constexpr int kStepShift = 8;  // In a tick. Below it is a bit for each fragment.
  static constexpr int64_t kAllCrossed = (1 << kStepShift) - 1;
  enum Marks : uint8_t { HasNulls = 1, HasLongTexts = 2 };

  int64_t ordinal;
  uint32_t tick;
  uint8_t channel;
  uint8_t group;
  uint16_t flags;  // Further ones take whole words after it.

  static constexpr size_t kFirstFlag = 112;  // In bits from the start.
};
static_assert(sizeof(Record) * 8 == Record::kFirstFlag + 16);

// The rows of one exchange or sink, as records. A text is a PackedText, and a bool a word.
struct Channel {
  struct Column {
    Type type;
    size_t offset = 0;
    size_t null_bit = 0;
  };

  size_t stage = 0;
  size_t from = 0;  // These two index fragments. A sink's rows go to the one after the last.
  size_t to = 0;
  size_t output = 0;  // Of a sink.
  std::vector<Column> columns;
  // Absent where they follow from the step, or nothing reads them.
  std::optional<size_t> time;
  std::optional<size_t> origin;
  std::optional<size_t> flushed_bit;
  size_t size = 0;
};

// What all keys share, and so every shard must follow: the watermark of one of the head's `time`
// stages, or how far a join has been told to look ahead.
struct Signal {
  size_t stage = 0;
  std::optional<size_t> ahead_of;  // For a join, the input whose next row it is told of.
  int64_t delay = 0;               // How far the watermark is behind the times in its series.
};

// A stage that a watermark may give something to do.
struct Sleeper {
  // A side's watermark is at most the least of these.
  struct Bound {
    size_t signal;
    int64_t holdback;
  };

  size_t stage = 0;
  std::array<std::vector<Bound>, 2> sides;
  std::optional<size_t> look_ahead;  // Its signal.
};

struct Fragment {
  bool is_single = false;  // Otherwise each thread has a shard of it.
  bool is_keyed = false;   // Otherwise any shard may take any row.
  bool is_quiet = false;   // Its watermarks move only when something is due or reads them.
  size_t stride = 0;       // Of the records that leave it, with those that only pass through.
  std::vector<Sleeper> sleepers;
  std::vector<size_t> prefetched;
};

// Of a plan that is cut into a chain of fragments. The first, the head, has no state.
struct ExchangeSpec {
  struct Stage {
    size_t fragment = 0;
    std::vector<size_t> key_positions;  // Of the fragment's keys, among its own.
  };

  std::vector<Fragment> fragments;
  std::vector<Stage> stages;
  std::vector<Channel> channels;
  std::vector<Signal> signals;
  std::vector<std::optional<size_t>> input_signals;  // The one that each input's rows move.
  std::vector<std::byte> blank;                      // Zeros, for a record of any channel.
};

// Of a plan whose results depend only on the last few rows, so that threads can take ranges.
struct RangeSpec {
  bool has_state = false;
  bool is_one_to_one = false;  // Each good row gives each output one result, which has no text.
  int64_t reach = 0;           // How many rows before a range it must take too.
  std::optional<size_t> span;  // A frame that goes by time, and reaches further by its own rows.
  // A frame whose floats depend on when its stacks turned over, which is once in a `period`.
  std::optional<size_t> stacked;
  int64_t period = 1;
};

}  // namespace flowjit::operators
