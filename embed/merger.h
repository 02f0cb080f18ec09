#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/silence.h"
#include "embed/program.h"
#include "embed/row_buffer.h"
#include "embed/snapshot.h"

namespace flowjit::embed {

// Decides when the engine takes each row: tables first, then inputs and partitions by time. The
// order does not depend on how pushes interleave, because a row goes only when no row yet to come
// could go before it. It also moves the watermarks that rows alone do not: of partitions, and idle.
class Merger {
 public:
  struct Settings {
    bool sort = false;
    bool host_watermark = false;
    bool outlives_bad_rows = false;
    std::function<void()> check_memory;  // If there is one, it is called every so many rows.
  };

  static constexpr size_t kMaxPartitions = 65536;

  Merger(const Program& program, Engine& engine, Settings settings);

  TimeRange event_times() const { return event_times_; }
  size_t partitions(size_t input) const { return inputs_[input].lanes.size(); }
  void set_partitions(size_t input, size_t count);
  bool is_finished(size_t input, size_t partition) const {
    return inputs_[input].lanes[partition].finished;
  }
  flowjit_demand demand(size_t input, size_t partition) const;
  size_t held_rows(size_t input) const;
  size_t held_bytes(size_t input) const;

  // A batch may come in several pieces, in order; the first, which may be empty, begins at 0.
  void push(size_t input, size_t partition, const Batch& batch, size_t begin, size_t end);
  // For rows that have come. If this is true, they may go straight to the engine instead.
  bool lets_pass(size_t input, size_t partition);
  // Either may be FLOWJIT_ALL.
  void finish(size_t input, size_t partition);
  void advance_watermark(size_t input, int64_t watermark);
  void advance_clock(int64_t now);
  int64_t next_deadline() const;
  // One for each partition. From then on, only these count toward the input's `idle`.
  void report_silences(size_t input, std::span<const std::optional<Silence>> silences);
  // Whether rows are held for want of one from this partition, with no `idle` to end the wait.
  bool holds_others_back(size_t input, size_t partition) const;

  // An input's partitions and the rows that they hold, in the part that has begun. Restoring comes
  // after the engine's, and ends with `go_on`.
  void save(size_t input, snapshot::Writer& writer) const;
  void restore(size_t input, const snapshot::Reader& reader);
  int64_t clock() const { return clock_; }
  void go_on(int64_t clock, bool is_upgrade);

 private:
  enum class Order : uint8_t { Table, Arrival, Time };

  // One partition of an input.
  struct Lane {
    size_t input;
    RowBuffer rows;
    size_t next = 0;
    // No row of it can go before this time: kAfterAll if it is not waited for.
    int64_t bound = kBeforeAll;
    bool ready = false;             // Its next row, or its end, is here.
    bool finished = false;          // By the host.
    bool closed = false;            // Finished, and all taken.
    int64_t greatest = kBeforeAll;  // Of the rows taken, if the input has partitions.
    int64_t last_arrival = 0;
    int64_t silent_until = kAfterAll;  // As far as the host knows.
    bool in_doubt = false;             // It may have rows that cannot be seen yet.

    bool holds_rows() const { return next < rows.size(); }
  };

  // A join that can answer its left rows once it knows how far an input's next row is.
  struct EarlyJoin {
    StageId join = 0;
    size_t input = 0;
    bool needs_own_watermark = false;
    int64_t next_time = kBeforeAll;
  };

  // A `time` stage with `idle`.
  struct IdleStage {
    StageId id = 0;
    int64_t after = 0;
    int64_t lag = 0;
    plan::InputSet inputs;
    plan::InputSet partners;  // The other inputs, whose rows meet its own.
    int64_t paced_until = 0;
  };

  struct Input {
    Order order = Order::Arrival;
    StageId time_stage = 0;
    std::vector<StageId> time_stages;  // All that see its own rows.
    int64_t lag = 0;
    std::optional<int64_t> idle;
    int64_t longest_idle = 0;  // Also of later `time` stages.
    std::vector<Lane> lanes;
    int64_t reach = kBeforeAll;    // The least of its partitions' greatest times.
    int64_t promise = kBeforeAll;  // The host's watermark.
    bool promise_pending = false;
    bool ended = false;

    bool is_partitioned() const { return order == Order::Time && lanes.size() > 1; }
  };

  int64_t last_watermark() const { return program_.precision().last_watermark(); }
  void find_time_stages();
  bool can_pass(const Lane& lane) const;
  void hold(Lane& lane, const Batch& batch, size_t begin, size_t end);
  void update(Lane& lane) const;
  void index_lanes();
  void release();
  bool release_in_turn(Order order);
  void merge(std::optional<size_t> drained_input);
  void merge_held_rows(std::optional<size_t> drained_input);
  void take(Lane& lane, size_t end);
  void take_from_both();
  void move_to(Lane& lane, size_t end) const;
  void take_from_partition(Lane& lane, size_t end);
  void feed(size_t input, const Batch& batch, size_t begin, size_t end);
  void close(Lane& lane);
  int64_t least_reach(const Input& input, const Lane* except) const;
  void advance_reach(Input& input, int64_t reach);
  void apply_host_watermarks();

  // In merger_look_ahead.cpp.
  void find_early_joins();
  void look_ahead(const Lane* going);

  // In merger_idle.cpp.
  bool is_quiet(const Lane& lane) const;
  int64_t idle_from(const IdleStage& stage) const;
  int64_t silent_until(const IdleStage& stage) const;
  void pace_idle_stages();
  int64_t reach_of_partners(const IdleStage& stage) const;
  void follow_active_inputs();

  const Program& program_;
  Engine& engine_;
  Settings settings_;
  std::vector<Input> inputs_;
  std::vector<Lane*> timed_;  // In the order that settles ties.
  std::vector<EarlyJoin> early_joins_;
  std::vector<IdleStage> idle_stages_;
  TimeRange event_times_;
  bool reads_arrival_time_;
  bool tables_read_ = false;
  int64_t clock_ = 0;
  // Time that passed before the run started, or while it was stopped, is not idle time.
  bool clock_started_ = false;
  size_t unchecked_rows_ = 0;
  std::vector<int64_t> times_;
};

}  // namespace flowjit::embed
