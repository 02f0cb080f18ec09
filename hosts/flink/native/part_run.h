#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/plan/properties.h"
#include "embed/run_core.h"
#include "hosts/flink/native/intake.h"
#include "hosts/flink/native/job_plan.h"
#include "hosts/flink/native/manifest.h"

namespace flowjit::flink {

// What a task needs before it can run.
class TaskPlan {
 protected:
  TaskPlan(std::string_view request, size_t part);

  const JobPlan job_;
  const size_t index_;
  const Part& part_;
  // The part's, but that rows have the `lag` which they had before any exchange.
  std::vector<plan::StageProperties> part_properties_;
};

// One task's share of a part: an engine for each of its key groups, so that a group's state can
// move to another task as it is.
class PartRun : TaskPlan, embed::RunCore {
 public:
  // Outputs are the part's, and then one of bad rows: a reason and a row, both strings.
  using Receiver = std::function<void(size_t output, const Columns& rows)>;

  // In the order of what NativePart.java and PartMetrics.java read.
  struct Progress {
    int64_t watermark = kAfterAll;  // Behind every row that it may still give.
    int64_t greatest_time = kBeforeAll;
    int64_t deadline = kAfterAll;  // When the clock next matters.
  };
  struct Counters {
    int64_t rejected_rows = 0;
    int64_t dropped_late_rows = 0;
    int64_t diverted_late_rows = 0;
    int64_t lag_needed = 0;
    int64_t keys = 0;
    int64_t timers = 0;
    int64_t bytes = 0;
  };

  PartRun(std::string_view request, size_t part, size_t groups, bool has_checkpoints,
          Receiver receiver);
  ~PartRun() override;

  // Each of these hands over all the rows that it makes before it returns.
  Columns& arrivals(size_t input) { return intakes_[input].arrivals(); }
  void push(size_t input, std::span<const int32_t> groups);
  void advance_watermark(int64_t watermark);
  void advance_clock(int64_t now);
  // `greatest` is the greatest time that earlier parts have seen, or kBeforeAll if that is unknown.
  void finish(int64_t greatest);

  // What the `time` stage makes of the one row in arrivals(0), or kBeforeAll. It goes no further.
  int64_t peek_time();

  Progress progress() const;
  Counters counters() const;

  std::string save(size_t group) const;
  std::string manifest() const { return manifest_.bytes(); }

  // In this order, before any row. They throw SnapshotError. A savepoint of format version 1 has no
  // manifest, and may have given key groups to a part that has none: that is stray state.
  void restore_manifest(std::string_view bytes);
  void restore(size_t group, std::string_view bytes);
  // Gives an upgrade's report. Rows that the upgrade has set free wait for advance_clock.
  std::string end_restore(bool has_stray_state);

 private:
  class Group;

  struct Restoring {
    std::string change;  // How the saved query differs, if it does.
    std::set<StageId> discard;
    bool is_shared = false;  // Other operators have state too.
    std::optional<plan::Plan> earlier_plan;
    std::string query_report;
    std::string report;
  };

  Engine& start_group(size_t group, const Executable& executable, bool has_ended);
  // Of the query's operators.
  bool is_first() const;
  void compare_with(const Manifest& saved);
  const plan::Plan& plan_of_group(const snapshot::Texts& identity);
  [[noreturn]] void refuse_savepoint(const SnapshotError& refusal) const;
  std::string upgrade_advice() const;

  template <typename Step>
  void run(Step step);
  void collect(size_t output, const OwnedBatch& batch);
  void hand_over(size_t output);

  void refuse_row(Origin origin, Span span, const std::string& reason,
                  const std::string& hint) override;
  std::string row_name(Origin origin) const override;
  std::string late_hint(const std::optional<Leap>& leap, int64_t lag, int64_t time) const override;
  [[noreturn]] void fail(Origin origin, Span span, const std::string& cause) const;

  const bool has_checkpoints_;
  const Manifest manifest_;
  const std::shared_ptr<const plan::Plan> plan_;
  // By Resumer::signature: restored groups may need other code than new ones.
  std::map<std::string, std::unique_ptr<Executable>> executables_;
  Receiver receiver_;
  std::vector<Intake> intakes_;
  std::vector<Columns> outputs_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::optional<Restoring> restoring_;
  bool reads_clock_ = false;
  bool reads_arrival_time_ = false;
  int64_t clock_ = 0;
  int64_t last_greatest_ = kBeforeAll;  // Once it has finished.
};

}  // namespace flowjit::flink
