#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/local_times.h"
#include "runtime/columns/batch.h"
#include "runtime/columns/batch_builder.h"
#include "runtime/source_span.h"

namespace flowjit {

class Workers;

namespace snapshot {
class Writer;
struct Resumption;
}  // namespace snapshot

// Given by the checker and kept by the optimizer, so checkpoints can refer to it.
using StageId = uint32_t;

// The input row that a row still is. Rows that a window or a join of two streams makes have none.
struct Origin {
  static constexpr int kLabelBits = 55;

  int64_t bits = -1;

  static Origin of(size_t input, int64_t label) {
    return {static_cast<int64_t>(input) << kLabelBits | label};
  }
  bool known() const { return bits >= 0; }
  size_t input() const { return static_cast<size_t>(bits >> kLabelBits); }
  int64_t label() const { return bits & ((int64_t{1} << kLabelBits) - 1); }
};

// Stops a run. The engine that threw it can only be destroyed.
struct RunError : std::runtime_error {
  RunError(const std::string& message, Span span, Origin origin = {})
      : std::runtime_error(message), span(span), origin(origin) {}

  Span span;
  Origin origin;
};

// `key` has the values as text, joined by commas, and is absent in a stage without one.
inline std::string about_key(const std::optional<std::string>& key, std::string_view cause) {
  return (key ? "for the key `" + *key + "`, " : "") + std::string(cause);
}

// A snapshot that cannot be restored.
struct SnapshotError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A row that moved the greatest time of a Time stage by least_leap or more. Its first row does.
struct Leap {
  StageId stage = 0;
  Origin origin;
  int64_t from = kBeforeAll;
  int64_t to = 0;
};
constexpr int64_t least_leap(Precision precision) { return 3600 * precision.second(); }

// What an engine does to the world around it. Any of these may throw, to stop the run.
class Effects {
 public:
  virtual ~Effects() = default;

  virtual BatchBuilder& output(size_t index) = 0;
  // An expression failed for a row. If this returns, the row goes no further.
  virtual void bad_row(Origin origin, Span span, const std::string& cause) = 0;
  // Every late row, whatever the stage's policy; this throws if that is to stop.
  virtual void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) = 0;
  // An engine may leave out one that makes nothing due, since no row is late because of it.
  virtual void time_leapt(const Leap& /*leap*/) {}
  // Called before a stage's state grows by `more`, in the middle of a row if need be. Gives how
  // much it may take beyond that before it calls again.
  virtual size_t check_growth(StageId /*stage*/, size_t /*more*/) const { return SIZE_MAX; }
  // Only the interpreter traces. `key` has the key's values as text, joined by commas.
  virtual bool tracing() const = 0;
  virtual void trace(StageId stage, std::string_view key, std::string_view event) = 0;
};

struct StageUsage {
  StageId stage = 0;
  size_t keys = 0;  // Keys, windows of a key, or rows held.
  size_t timers = 0;
  size_t bytes = 0;
};

// How far a Time stage has come.
struct TimeProgress {
  int64_t greatest = kBeforeAll;
  int64_t watermark = kBeforeAll;
};

// The rows of a plan's two inputs with event time, in the plan's order. Of the next two, the one
// with the lesser time goes, or else the first input's.
struct TwoInputs {
  struct Side {
    const Batch* batch = nullptr;  // Its texts are packed, and it has no Cut.
    const int64_t* times = nullptr;
    size_t next = 0;
    size_t end = 0;
    // The greatest of its times that joins have been told to look ahead to, or kAfterAll if they
    // are not to be told.
    int64_t told = kAfterAll;
  };
  std::array<Side, 2> sides;
};

// Many rows of an input, which any thread can make into a batch, a morsel at a time.
class Morsels {
 public:
  static constexpr size_t kMostRows = 4096;

  // A bad row, which is not to be taken.
  struct Fault {
    size_t row;  // In the batch.
    std::string cause;
  };
  struct Morsel {
    Batch batch;  // Its texts are packed, and it has no Cut.
    size_t begin = 0;
    size_t end = 0;
    std::span<const Fault> faults;
  };

  virtual ~Morsels() = default;
  // Before any other thread than the first imports.
  virtual void expect_threads(size_t /*threads*/) {}
  // It lasts until the thread's next one, but its long texts until `release`.
  virtual Morsel import(size_t thread, size_t begin, size_t rows) = 0;
  virtual void release() {}
};

// Runs a plan's stages on rows in the order given. It reads no clock and does no I/O; choosing
// among inputs, `idle` and sorting for --batch are its owner's.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual void push(size_t input, const Batch& batch, size_t begin, size_t end) = 0;
  // As `look_ahead` and `push` for each row in turn, until either side ends. An engine that would
  // be no quicker than those takes no rows, and gives false.
  virtual bool push_merged(TwoInputs& /*rows*/) { return false; }
  // As `push` for each good row, and Effects::bad_row for the others. An engine that has no use for
  // threads takes no rows, and gives false.
  virtual bool push_morsels(size_t /*input*/, Morsels& /*morsels*/, size_t /*rows*/) {
    return false;
  }
  // Between these two an engine may put off rows, watermarks and looking ahead, to share them among
  // threads. So batches must last, and what it is asked may be out of date.
  virtual void defer() {}
  virtual void settle() {}
  // How many rows it would rather have between them, if it cares.
  virtual size_t rows_wanted() const { return 0; }
  // Writes the time that the input's `time_stage` would give each row, or kBeforeAll for a row that
  // is filtered before it or fails. It reports nothing, and changes nothing but the epoch unit.
  virtual void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) = 0;
  // Takes the input's watermark to kAfterAll, which ends it.
  virtual void finish(size_t input) = 0;
  // Whether rows of this input can no longer reach any output, because of `limit`.
  virtual bool is_satisfied(size_t input) const = 0;

  // Never backwards. Moves the watermark of rows without event time to `now` - 1, then runs
  // processing-time timers. The clock starts at 0.
  virtual void advance_clock(int64_t now) = 0;
  // The earliest processing-time timer, or kAfterAll.
  virtual int64_t next_clock_timer() const = 0;

  // From now on rows do not move this Time stage's watermark.
  virtual void take_over_watermark(StageId time_stage) = 0;
  // Does nothing unless `watermark` is ahead. It is below kAfterAll.
  virtual void advance_watermark(StageId time_stage, int64_t watermark) = 0;
  // For a host that shares keys among engines: the greatest time that any has seen, before
  // `finish`.
  virtual void set_greatest_time(StageId /*time_stage*/, int64_t /*time*/) {}
  // Tells a join that answers early that its right side's watermark will be this before any more
  // rows come there.
  virtual void look_ahead(StageId join, int64_t watermark) = 0;
  virtual TimeProgress progress(StageId time_stage) const = 0;
  // No event-time timer runs until some watermark has moved this far. kAfterAll if there is none.
  virtual int64_t watermark_slack() const = 0;
  virtual int64_t output_watermark(size_t output) const = 0;

  virtual std::vector<StageUsage> usage() const = 0;
  virtual GuessedTimes guessed_times() const = 0;  // By parse_time.

  // A part for each stage with state. `restore` needs a fresh engine, and throws SnapshotError. The
  // interpreter has neither, and throws it from both.
  virtual void save(snapshot::Writer& writer) const = 0;
  virtual void restore(const snapshot::Resumption& from) = 0;
  // For one that has no snapshots: takes over all the state of an engine of the same kind and query
  // text, whose input types are narrower. After SnapshotError only `narrower` can go on.
  virtual void continue_from(const Engine& /*narrower*/) {
    throw SnapshotError("this engine cannot take over from another");
  }
};

// How an engine may use threads. Its effects are the same as with one, and come on the caller's.
struct Threading {
  Workers* workers = nullptr;  // They outlive the engine.
  size_t expected_rows = 0;    // If that is known.
  // If set, it uses them whether or not that pays, for morsels of so many rows, and takes its state
  // apart and together again every few calls.
  size_t forced_morsel_rows = 0;
};

// A plan made ready to run. It is immutable, and outlives its engines.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual std::unique_ptr<Engine> start(Effects& effects) const = 0;
  virtual std::unique_ptr<Engine> start_on(const Threading& /*threading*/, Effects& effects) const {
    return start(effects);
  }
};

}  // namespace flowjit
