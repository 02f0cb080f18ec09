#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "embed/importer.h"
#include "embed/merger.h"
#include "embed/results.h"
#include "embed/resume.h"
#include "embed/run_core.h"
#include "embed/tools.h"

namespace flowjit::embed {

// What a host has chosen for an instance. It outlives the run, which a restore replaces.
struct RunSettings {
  bool keep_rejects = false;
  bool sort_inputs = false;
  bool host_watermark = false;
  size_t memory_limit = 0;
  Threading threading;
  size_t batch_rows = BatchBuilder::kBatchRows;
  Receiver receiver;
  Tracer tracer;
  RowNamer row_namer;
};

struct RestoreOptions {
  bool upgrade = false;
  std::set<StageId> discard;
};

struct Reject {
  Origin origin;
  std::string reason;
};

struct StatsReport {
  flowjit_stats stats{};
  Strings strings;
  InfoList<flowjit_input_stats> inputs;
  InfoList<flowjit_output_stats> outputs;
  InfoList<flowjit_stage_stats> stages;
};

// An engine with all that surrounds it. A call that throws FLOWJIT_MISUSE has changed nothing.
class Run final : private RunCore, private Effects {
 public:
  // `steered` stands in for the program's executable, if a snapshot needs another.
  Run(const Program& program, const RunSettings& settings,
      std::unique_ptr<Executable> steered = nullptr);

  void set_partitions(size_t input, size_t count);
  void push(size_t input, size_t partition, const ArrowSchema* schema, const ArrowArray* batch,
            const int64_t* labels);
  void push(size_t input, size_t partition, const flowjit_value* values, size_t column_count,
            size_t rows);
  void finish(size_t input, size_t partition);
  void advance_watermark(size_t input, int64_t watermark);
  flowjit_demand demand(size_t input, size_t partition) const;

  void advance_clock(int64_t now);
  Precision precision() const { return program_.precision(); }
  Merger& merger() { return merger_; }
  Results& results() { return results_; }
  std::optional<Reject> pull_reject();
  // Throws for the first bad row since the last call, if the run has outlived any.
  void report_refusal() {
    if (refusal_) throw *std::exchange(refusal_, std::nullopt);
  }
  // An engine that has thrown cannot be asked, so then only counts are filled in.
  void report(StatsReport& report, bool ask_engine);

  int news() const;  // As flowjit_news.
  bool has_taken_rows() const;
  void save(snapshot::Writer& writer);
  // These two throw SnapshotError. The first says in `report` what it keeps, adds and drops.
  static std::unique_ptr<Run> restore(const Program& program, const RunSettings& settings,
                                      std::string_view bytes, const RestoreOptions& options,
                                      std::string& report);
  // A run of a program with the same query and wider input types. This one is left as it was.
  std::unique_ptr<Run> widened(const Program& program, const RunSettings& settings);

  using RunCore::row_failure;

 private:
  struct Input {
    Importer importer;
    int64_t rows = 0;
    std::vector<std::unique_ptr<Importer>> helpers;  // By thread, after the first.
  };

  BatchBuilder& output(size_t index) override { return results_.builder(index); }
  void bad_row(Origin origin, Span span, const std::string& cause) override {
    RunCore::bad_row(origin, span, cause);
  }
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) override {
    RunCore::late_row(stage, origin, time, watermark);
  }
  void time_leapt(const Leap& leap) override { RunCore::time_leapt(leap); }
  bool tracing() const override { return static_cast<bool>(settings_.tracer); }
  void trace(StageId stage, std::string_view key, std::string_view event) override;

  bool ignores(Origin origin) const override;
  void refuse_row(Origin origin, Span span, const std::string& reason,
                  const std::string& hint) override;
  std::string row_name(Origin origin) const override;
  std::string late_hint(const std::optional<Leap>& leap, int64_t lag, int64_t time) const override;

  // In run_snapshot.cpp.
  void save_surroundings(snapshot::Writer& writer);
  static std::unique_ptr<Run> resume(const Program& program, const RunSettings& settings,
                                     const snapshot::Contents& saved, Change change,
                                     const std::set<StageId>& discard, std::string& report);
  void restore_surroundings(const snapshot::Contents& saved, const snapshot::Conversion& conversion,
                            Change change, const plan::InputSet& read_again,
                            const std::function<void()>& restore_engine);
  void note_snapshot();

  void check_input(size_t input) const;
  void check_open(size_t input, size_t partition) const;
  template <typename Import>
  void push_slice(size_t input, size_t partition, size_t rows, const int64_t* labels,
                  Import import);
  bool push_morsels(size_t input, size_t partition, const ArrowSchema* schema,
                    const ArrowArray* batch, const int64_t* labels);
  size_t slice_rows(size_t rows) const;
  size_t feed(size_t input, size_t partition, const Batch& batch);
  size_t check_growth(StageId growing, size_t more) const override;
  void check_memory() const { check_growth(0, 0); }

  const Program& program_;
  const RunSettings& settings_;
  std::vector<Input> inputs_;
  std::deque<Reject> rejects_;
  std::optional<Failure> refusal_;
  Cut cut_;
  // The furthest that an input's watermark was in the last snapshot, if there has been one.
  std::optional<int64_t> saved_watermark_;
  std::unique_ptr<Executable> steered_;
  Results results_;  // Before the engine, which writes to it until it is destroyed.
  std::unique_ptr<Engine> engine_;
  Merger merger_;
};

}  // namespace flowjit::embed
